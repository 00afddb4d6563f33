"""What producers and workers share: file formats, decisions and the job record."""

__version__ = "0.1.0"
