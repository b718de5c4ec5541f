"""Videos and animations: reading, steadying and writing them."""
