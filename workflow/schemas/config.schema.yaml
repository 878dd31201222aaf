# Written by `fuzzyseg methods --schema`.
$schema: https://json-schema.org/draft/2020-12/schema
type: object
properties:
  datasets:
    description: Images, by a name of your choice.
    type: [object, 'null']
    additionalProperties:
      type: object
      properties:
        samples:
          anyOf:
          - {type: string}
          - {type: 'null'}
          description: 'A sample sheet: CSV, TSV or xlsx.'
        folder:
          anyOf:
          - {type: string}
          - {type: 'null'}
          description: A folder of images, and of masks that are paired with them by name.
        download:
          anyOf:
          - enum: [breast, cheng]
            type: string
          - {type: 'null'}
          description: A public set to fetch.
        phantoms:
          anyOf:
          - enum: [wrist, brain, edges, edges-correlated]
            type: string
          - {type: 'null'}
          description: Synthetic images to make.
        where:
          anyOf:
          - {additionalProperties: true, type: object}
          - {type: 'null'}
          description: Keep the rows whose columns hold a value, or one of a list.
        half:
          anyOf:
          - enum: [first, second]
            type: string
          - {type: 'null'}
          description: 'Keep half of the patients, by a hash of their ids: one to tune on, one to report.'
        fifths:
          anyOf:
          - items: {maximum: 5, minimum: 1, type: integer}
            type: array
          - {type: 'null'}
          description: Keep these fifths of the patients, by the same hash.
        seeds:
          anyOf:
          - {type: string}
          - items: {type: string}
            type: array
          - {type: 'null'}
          description: One or more tables of `case`, `seed_x` and `seed_y`, for an assisted run.
        truth:
          anyOf:
          - enum: [lesions, edges]
            type: string
          - {type: 'null'}
          description: What the masks show; unset, lesions, except in edge phantoms.
        window:
          anyOf:
          - maxItems: 2
            minItems: 2
            prefixItems:
            - {maximum: 100, minimum: 0, type: number}
            - {maximum: 100, minimum: 0, type: number}
            type: array
          - {type: 'null'}
          description: Percentiles that become black and white; unset, the darkest and brightest tissue.
        plane:
          enum: [axial, coronal, sagittal]
          type: string
          description: How NIfTI, NRRD and MetaImage volumes are sliced.
          default: axial
        labels:
          anyOf:
          - items:
              anyOf:
              - {type: integer}
              - {type: string}
            type: array
          - {type: 'null'}
          description: The numbers or names of the labels that are lesion, in masks and predictions; unset, all of them.
        resample_masks: {type: boolean, description: Take masks and predictions whose voxels are not their image's., default: false}
        sequence:
          anyOf:
          - {minimum: 1, type: integer}
          - {type: string}
          - {type: 'null'}
          description: Which of a case's MR sequences, by name or from 1; unset, contrast-enhanced T1 or the nearest to it.
        count:
          anyOf:
          - {maximum: 1000000, minimum: 1, type: integer}
          - {type: 'null'}
          description: Number of phantoms; unset, the paper's cohort.
        seed: {minimum: 0, type: integer, description: Seed of the phantoms., default: 0}
        archives:
          anyOf:
          - additionalProperties: {type: string}
            type: object
          - {type: 'null'}
          description: 'A mirror of a download: addresses and their checksums.'
      additionalProperties: false
  methods:
    description: Changed presets, sweeps and other tools' masks.
    type: [object, 'null']
    additionalProperties:
      type: [object, string, 'null']
      properties:
        preset:
          enum: [cyst-fcm, cyst-art2, cyst-pcm, cyst-paper, cyst-paper-art2, cyst-auto, brain-fcm, brain-auto, edges-gnf,
            edges-auto, edges-sobel, edges-zero-crossing, edges-canny, edges-ratio]
        sweep:
          type: object
          additionalProperties: {type: array}
        assisted: {type: boolean}
        doppler: {type: boolean}
        predictions: {type: string}
        preprocess:
          anyOf:
          - enum: [enhance, none, true, false, null]
          - {type: string, pattern: ':'}
          - type: object
            properties:
              area:
                enum: [scan, brain, all, by-modality]
                type: string
                description: The scanned area, the inside of the skull, everything, or the scanned area only in DICOM ultrasound.
                default: scan
              skull: {exclusiveMaximum: 1, minimum: 0, type: number, description: 'Thickness of scalp and bone, as a share
                  of the head''s radius.', default: 0.2}
              speckle: {maximum: 10, minimum: 0, type: number, description: Variance of multiplicative noise to add., default: 0.0}
              speckle_seed: {minimum: 0, type: integer, description: Seed of the added noise., default: 0}
              smoothing: {maximum: 0.05, minimum: 0, type: number, description: 'Gaussian blur, as a share of the image''s
                  shorter side.', default: 0.0}
              sharpen: {maximum: 10, minimum: 0, type: number, description: Weight of the Laplacian that is subtracted., default: 0.0}
              working_size:
                anyOf:
                - {minimum: 16, type: integer}
                - {type: 'null'}
                description: Longer side, in pixels, at which the Laplacian is taken.
              equalise: {type: boolean, description: Equalise the histogram inside the area., default: false}
              use:
                enum: [enhance, none, true, false, null]
            additionalProperties: false
          - type: object
            required: [use]
            properties:
              use: {type: string, pattern: ':'}
        stretch:
          anyOf:
          - enum: [trapezoid, triangle, none, true, false, null]
          - {type: string, pattern: ':'}
          - type: object
            properties:
              rules:
                additionalProperties:
                  enum: [A, B, C]
                  type: string
                propertyNames:
                  enum: [LL, LM, LH, ML, MM, MH, HL, HM, HH]
                type: object
                description: Output set for each pair of grades of I-L and I-U. Pairs left out give B.
              use:
                enum: [trapezoid, triangle, none, true, false, null]
            additionalProperties: false
          - type: object
            required: [use]
            properties:
              use: {type: string, pattern: ':'}
        smooth:
          anyOf:
          - enum: [spline, none, true, false, null]
          - {type: string, pattern: ':'}
          - type: object
            properties:
              knots: {maximum: 1000, minimum: 4, type: integer, description: Along the longer side; fewer give smoother borders.,
                default: 128}
              use:
                enum: [spline, none, true, false, null]
            additionalProperties: false
          - type: object
            required: [use]
            properties:
              use: {type: string, pattern: ':'}
        quantize:
          anyOf:
          - enum: [fcm, art2, pcm, otsu, multi-otsu, even-bands, none, true, false, null]
          - {type: string, pattern: ':'}
          - type: object
            properties:
              clusters:
                anyOf:
                - anyOf:
                  - {maximum: 64, minimum: 2, type: integer}
                  - {const: auto, type: string}
                  description: Number of clusters; auto takes the best Xie-Beni index from 3 to 12.
                  default: 10
                - {maximum: 64, minimum: 2, type: integer, description: The most clusters that may open., default: 16}
                - {maximum: 64, minimum: 2, type: integer, description: Number of clusters to start from., default: 10}
                - {maximum: 64, minimum: 2, type: integer, description: Number of classes., default: 4}
                - {maximum: 64, minimum: 2, type: integer, description: Number of bands., default: 4}
              m:
                anyOf:
                - {maximum: 10, minimum: 1, type: number, description: The weighting exponent m; 1 is crisp., default: 2.0}
                - {exclusiveMinimum: 1, maximum: 10, type: number, description: The weighting exponent m., default: 2.0}
              tolerance: {minimum: 0, type: number, description: Stop when no membership changes by this much., default: 0.001}
              iterations:
                anyOf:
                - {maximum: 100000, minimum: 1, type: integer, description: The most iterations., default: 300}
                - {maximum: 100000, minimum: 1, type: integer, description: The most passes over the greys., default: 100}
              vigilance: {exclusiveMinimum: 0, maximum: 1, type: number, description: 'Greatest distance from a centre, as
                  a share of the grey range.', default: 0.1}
              merge: {minimum: 0, type: number, description: Centres closer than this many greys become one., default: 2.0}
              use:
                enum: [fcm, art2, pcm, otsu, multi-otsu, even-bands, none, true, false, null]
            additionalProperties: false
          - type: object
            required: [use]
            properties:
              use: {type: string, pattern: ':'}
        locate:
          anyOf:
          - enum: [network, none, true, false, null]
          - {type: string, pattern: ':'}
          - type: object
            properties:
              model: {type: string, description: 'A shipped model, a model trained by the config, or a model file.'}
              threshold:
                anyOf:
                - {maximum: 1, minimum: 0, type: number}
                - {type: 'null'}
                description: The confidence that makes a finding; if unset, the model's own.
              close_up: {type: boolean, description: 'Take a second, closer look: better outlines in twice the time.', default: true}
              kinds:
                anyOf:
                - {type: string}
                - {type: 'null'}
                description: The model that tells the kinds of pictures apart, for a shipped locator.
              outliner:
                anyOf:
                - {type: string}
                - {type: 'null'}
                description: The model that helps the shipped ultrasound locator to outline a clicked lesion.
              any_picture: {type: boolean, description: Answer also for a picture of another kind than the model is made for.,
                default: false}
              use:
                enum: [network, none, true, false, null]
            additionalProperties: false
          - type: object
            required: [use]
            properties:
              use: {type: string, pattern: ':'}
        label:
          anyOf:
          - enum: [upper-centre, prominent, located, whole-cluster, none, true, false, null]
          - {type: string, pattern: ':'}
          - type: object
            properties:
              expansion: {maximum: 0.1, minimum: 0, type: number, description: 'Growth of the bright area in a round, as a
                  share of the area''s side.', default: 0.012}
              rounds: {maximum: 100, minimum: 1, type: integer, description: Rounds of expansion for regions that fail a limit.,
                default: 8}
              smallest: {maximum: 1, minimum: 0, type: number, description: 'Least size of a cyst, as a share of the scanned
                  area.', default: 0.003}
              largest: {maximum: 1, minimum: 0, type: number, description: 'Greatest size of a cyst, as a share of the scanned
                  area.', default: 0.8}
              rim: {maximum: 1, minimum: 0, type: number, description: Greatest share of a cyst's outline that may lie on
                  the area's rim., default: 0.25}
              solidity: {maximum: 1, minimum: 0, type: number, description: Least share of its convex hull that a cyst fills.,
                default: 0.6}
              depth: {maximum: 1, minimum: 0, type: number, description: 'Depth of the upper centre, as a share of the scanned
                  area''s height.', default: 0.25}
              size_weight:
                anyOf:
                - {maximum: 1, minimum: 0, type: number, description: Distance to the upper centre is divided by size to this
                    power., default: 0.25}
                - {maximum: 4, minimum: 0, type: number, description: Power of a region's width in its prominence., default: 1.5}
              bound:
                enum: [none, above, below]
                type: string
                description: Search only above or below a spline along the brightest tissue.
                default: none
              threshold: {minimum: 0, type: number, description: The least prominence of a tumour; 0 always picks a region.,
                default: 0.06}
              level: {exclusiveMaximum: 1, exclusiveMinimum: 0, type: number, description: 'The lesion map at the outline,
                  as a share of its peak.', default: 0.5}
              rival: {maximum: 1, minimum: 0, type: number, description: Keep further regions with this share of the best
                  one's summed map., default: 0.5}
              which:
                enum: [darkest, brightest]
                type: string
                description: The cluster to take.
                default: darkest
              use:
                enum: [upper-centre, prominent, located, whole-cluster, none, true, false, null]
            additionalProperties: false
          - type: object
            required: [use]
            properties:
              use: {type: string, pattern: ':'}
        refine:
          anyOf:
          - enum: [level-set, spline, chan-vese, none, true, false, null]
          - {type: string, pattern: ':'}
          - type: object
            properties:
              iterations:
                anyOf:
                - {maximum: 100000, minimum: 0, type: integer, description: Steps of the evolution., default: 110}
                - {maximum: 100000, minimum: 1, type: integer, description: The most iterations., default: 100}
              sigma: {maximum: 50, minimum: 0, type: number, description: 'Blur of the edge map, in working pixels.', default: 1.5}
              mu:
                anyOf:
                - anyOf:
                  - {exclusiveMinimum: 0, maximum: 10, type: number}
                  - {type: 'null'}
                  description: Weight μ of regularity; unset, perimeter over area.
                - {minimum: 0, type: number, description: Weight of the contour's length; more gives rounder regions., default: 0.25}
              length: {maximum: 10, minimum: 0, type: number, description: 'Weight λ of the contour''s length, times μ.',
                default: 0.1}
              balloon: {maximum: 10, minimum: -10, type: number, description: Scale of the balloon force ν = 2R − 1., default: 1.0}
              map_weight: {maximum: 1, minimum: 0, type: number, description: 'Share of a learned lesion map in R, where there
                  is a membership too.', default: 0.5}
              working_size:
                anyOf:
                - {minimum: 16, type: integer}
                - {type: 'null'}
                description: Longer side, in pixels, to which larger images are reduced.
              knots: {maximum: 1000, minimum: 4, type: integer, description: Points on each outline; fewer give a smoother
                  one., default: 32}
              use:
                enum: [level-set, spline, chan-vese, none, true, false, null]
            additionalProperties: false
          - type: object
            required: [use]
            properties:
              use: {type: string, pattern: ':'}
        edges:
          anyOf:
          - enum: [gnf, auto, sobel, zero-crossing, canny, ratio, none, true, false, null]
          - {type: string, pattern: ':'}
          - type: object
            properties:
              model: {type: string, description: 'A shipped model, a model trained by the config, or a model file.'}
              threshold:
                anyOf:
                - {exclusiveMinimum: 0, maximum: 20, type: number, description: 'The least X_max − X_min of an edge, as a
                    multiple of the learned gap.', default: 1.0}
                - {exclusiveMaximum: 1, exclusiveMinimum: 0, type: number, description: 'The ridge height, from 0 to 1, that
                    starts an edge.', default: 0.39}
                - {exclusiveMinimum: 0, maximum: 255, type: number, description: 'The height of the faintest sharp step that
                    is an edge, in grey levels.', default: 28.0}
                - {exclusiveMinimum: 0, maximum: 255, type: number, description: 'The height of the faintest sharp step that
                    is an edge, in grey levels.', default: 30.0}
                - {exclusiveMinimum: 0, maximum: 255, type: number, description: 'The height of the faintest sharp step that
                    is an edge, in grey levels.', default: 31.0}
                - {exclusiveMaximum: 1, exclusiveMinimum: 0, type: number, description: The least of 1 − darker mean / brighter
                    mean that is an edge., default: 0.082}
              thin: {type: boolean, description: Apply the paper's structural post-processing., default: true}
              density:
                anyOf:
                - {exclusiveMinimum: 0, maximum: 0.2, type: number}
                - {type: 'null'}
                description: Choose the threshold for each image so that this share of the area's pixels are edges.
              hysteresis:
                anyOf:
                - {exclusiveMinimum: 0, maximum: 1, type: number, description: An edge is followed while it keeps this share
                    of the threshold., default: 0.69}
                - {exclusiveMinimum: 0, maximum: 1, type: number, description: An edge is followed while it keeps this share
                    of the threshold., default: 0.91}
                - {exclusiveMinimum: 0, maximum: 1, type: number, description: An edge is followed while it keeps this share
                    of the threshold., default: 0.71}
              sigma:
                anyOf:
                - {maximum: 50, minimum: 0, type: number, description: 'Gaussian blur, in pixels; 0 for none.', default: 5.6}
                - {maximum: 50, minimum: 0, type: number, description: 'Gaussian blur, in pixels; 0 for none.', default: 4.9}
                - {maximum: 50, minimum: 0, type: number, description: 'Gaussian blur, in pixels; 0 for none.', default: 2.5}
              radius: {maximum: 50, minimum: 1, type: integer, description: The window reaches this many pixels from its centre.,
                default: 8}
              offset: {exclusiveMinimum: 0, maximum: 255, type: number, description: 'Added to every grey level, so that noise
                  near black is no edge.', default: 170.0}
              use:
                enum: [gnf, auto, sobel, zero-crossing, canny, ratio, none, true, false, null]
            additionalProperties: false
          - type: object
            required: [use]
            properties:
              use: {type: string, pattern: ':'}
        link:
          anyOf:
          - enum: [overlap, none, true, false, null]
          - {type: string, pattern: ':'}
          - type: object
            properties:
              min_slices: {maximum: 100, minimum: 1, type: integer, description: The fewest slices that a lesion must span.,
                default: 2}
              min_mm: {maximum: 100, minimum: 0, type: number, description: The least depth of the slices that it spans.,
                default: 0.0}
              min_ml: {maximum: 100, minimum: 0, type: number, description: 'Its least volume, where the spacing is known.',
                default: 0.0}
              use:
                enum: [overlap, none, true, false, null]
            additionalProperties: false
          - type: object
            required: [use]
            properties:
              use: {type: string, pattern: ':'}
        measure:
          anyOf:
          - enum: [sizes, none, true, false, null]
          - {type: string, pattern: ':'}
          - type: object
            properties:
              daughters: {type: boolean, description: Look for daughter cysts beside the main cyst., default: false}
              pedicle: {type: boolean, description: Trace the pedicle from the main cyst towards the joint., default: false}
              daughter_gap_mm: {exclusiveMinimum: 0, maximum: 10, type: number, description: The widest gap between the cyst
                  and a daughter., default: 3.5}
              min_pedicle_mm: {exclusiveMinimum: 0, maximum: 10, type: number, description: The shortest tract that is a pedicle.,
                default: 2.5}
              min_confidence: {exclusiveMinimum: 0, maximum: 1, type: number, description: The confidence below which no pedicle
                  is seen., default: 0.6}
              use:
                enum: [sizes, none, true, false, null]
            additionalProperties: false
          - type: object
            required: [use]
            properties:
              use: {type: string, pattern: ':'}
      additionalProperties: false
  models:
    description: Models to train.
    type: [object, 'null']
    additionalProperties:
      type: object
      properties:
        use:
          enum: [locator, gnf, edge-network, kinds, outliner]
          type: string
          description: The trainer.
        datasets:
          items: {type: string}
          minItems: 1
          type: [array, string]
          description: The datasets to learn from.
        folds:
          anyOf:
          - {maximum: 20, minimum: 2, type: integer}
          - {type: 'null'}
          description: Also train this many models, so that each patient is scored by one that never saw them.
        anatomy:
          enum: [ultrasound, brain]
          type: string
          description: The kind of scan, which picks the augmentation.
        start:
          anyOf:
          - {type: string}
          - {type: 'null'}
          description: A model to adapt; without one, training starts from ImageNet weights.
        steps:
          anyOf:
          - anyOf:
            - {maximum: 1000000, minimum: 1, type: integer}
            - {type: 'null'}
            description: Updates of the weights; if unset, 2,500, or with `start` a quick adaptation of 16 for each scan.
          - {maximum: 1000000, minimum: 1, type: integer, description: Updates of the weights; time grows with it., default: 6500}
          - {maximum: 1000000, minimum: 2, type: integer, description: 'Updates of the weights, with 8 views each.', default: 2000}
        batch:
          anyOf:
          - anyOf:
            - {maximum: 256, minimum: 2, type: integer}
            - {type: 'null'}
            description: Views in each update; if unset, 32, or 8 in a quick adaptation.
          - {maximum: 256, minimum: 2, type: integer, description: Scenes in each update., default: 32}
        learning_rate:
          anyOf:
          - {exclusiveMinimum: 0, maximum: 0.02, type: number}
          - {type: 'null'}
          description: Its peak; if unset, 0.001, with `start` 0.0004, and in a quick adaptation 0.0015.
        seed:
          anyOf:
          - {exclusiveMaximum: 4294967296, minimum: 0, type: integer, description: Seeds the augmentation and the first weights.,
            default: 0}
          - {minimum: 0, type: integer, description: 'Seeds the starting strings, the batches and the mutations.', default: 0}
          - {exclusiveMaximum: 4294967296, minimum: 0, type: integer, description: 'Seeds the scenes, the batches and the
              first weights.', default: 0}
        partner_steps: {maximum: 1000000, minimum: 0, type: integer, description: 'Also train a second network, whose map
            is averaged in, for so many steps.', default: 0}
        cross_validate: {type: boolean, description: 'In a quick adaptation without `folds`, also train on each half, for
            the threshold and a score.', default: true}
        subnetworks: {maximum: 64, minimum: 1, type: integer, description: 'Contexts of brightness, of two neurons each.',
          default: 6}
        generations: {maximum: 1000, minimum: 1, type: integer, description: Generations of the genetic algorithm., default: 20}
        edge_share: {exclusiveMinimum: 0, maximum: 1, type: number, description: 'The share of windows, those of most contrast,
            that are learned from.', default: 0.08}
        pattern_share: {exclusiveMinimum: 0, maximum: 1, type: number, description: 'The edge set holds the commonest patterns,
            up to this share of windows.', default: 0.2}
        scenes: {maximum: 200000, minimum: 2, type: integer, description: Scenes and patches to learn from; each takes 62
            kB of memory., default: 24000}
        own_share: {exclusiveMinimum: 0, maximum: 1, type: number, description: 'The share of the scenes that is cut from
            the examples, if there are any.', default: 0.3}
        ultrasound:
          items: {type: string}
          type: [array, string]
          description: Which of its datasets are ultrasound; the others are T1 MRI of the head.
        views: {maximum: 1000000, minimum: 16, type: integer, description: Augmented views to learn from., default: 16000}
      additionalProperties: false
  experiments:
    description: Which methods are compared on which datasets.
    type: [object, 'null']
    additionalProperties:
      type: object
      properties:
        datasets:
          items: {type: string}
          minItems: 1
          type: [array, string]
          description: The datasets to run on.
        methods:
          items: {type: string}
          minItems: 1
          type: [array, string]
          description: Presets, and names from `methods`.
        correct_dice: {exclusiveMinimum: 0, maximum: 1, type: number, description: The least Dice of a correct case., default: 0.5}
        tolerance: {maximum: 100, minimum: 0, type: number, description: Pixels within which two edges match., default: 2.0}
        surface_tolerance: {maximum: 100, minimum: 0, type: number, description: 'Millimetres, or else pixels, within which
            two outlines agree in surface Dice.', default: 2.0}
        split_by:
          items: {type: string}
          type: [array, string]
          description: Sheet columns; the tables are also given for each of their values.
        verdicts:
          items: {type: string}
          type: [array, string]
          description: Readers' files from the review page, which then decide what is correct.
        figures:
          items: {type: string}
          type: [array, string]
          description: Cases for the report's stage figures; unset, a typical and a poor one.
        clicks: {maximum: 20, minimum: 0, type: integer, description: 'Also simulate up to so many clicks from the reference,
            for an assisted table.', default: 0}
        overlays: {type: boolean, description: 'Also write each case''s overlay, label image and outlines.', default: false}
        write:
          items: {const: seg, type: string}
          type: [array, string]
          description: '`seg`: also a DICOM SEG for each DICOM input. It names its patient.'
      additionalProperties: false
  shard_size: {minimum: 1, type: integer, description: About the most files that one job takes., default: 1000}
additionalProperties: false
