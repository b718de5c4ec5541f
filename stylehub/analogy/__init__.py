"""Image Analogies (Hertzmann et al. 2001): the search, the pyramid, and what is compared and copied."""
