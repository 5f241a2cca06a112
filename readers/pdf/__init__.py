"""Pages whose text is known by where it stands: PDF files, scans and pictures."""
