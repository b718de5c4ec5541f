"""Serve the app, on a laptop or as a Hugging Face Space."""

from stylehub.ui import serve

if __name__ == "__main__":
    serve()
