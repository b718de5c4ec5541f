"""What is in a photo: regions by name, the thing under a click, and which places of two pictures are alike."""
