"""From sheets and folders to named entries, without reading pixels."""
