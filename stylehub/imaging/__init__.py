"""Pictures as NumPy arrays: files, sizes, masks and colour."""
