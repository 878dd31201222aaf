"""The results folder: its layout, the shard files, the ledger of outputs, and atomic writing."""
