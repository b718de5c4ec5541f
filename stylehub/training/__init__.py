"""One loop, and one recipe a method. Nothing that stylizes imports this package."""
