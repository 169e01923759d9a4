"""What textsiege keeps on disk: run folders, result files and reports."""
