"""Models: their cards, their folders, and where they come from."""

from stylehub.hub.cards import Card
from stylehub.hub.catalogue import models
from stylehub.hub.folders import Model, save_model
from stylehub.hub.references import names_a_model, resolve

__all__ = ["Card", "Model", "models", "names_a_model", "resolve", "save_model"]
