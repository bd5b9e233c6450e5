from hwmwc.model.recipe import Recipe
from hwmwc.model.settings import Settings


def choose_settings(recipe, examples, seed, fits, progress):
    if "planes" not in recipe and "design" not in recipe:
        recipe = Recipe(preset="digits" if examples.pixels.shape[1] < 16 else "faces") | recipe
    return Settings(**recipe)
