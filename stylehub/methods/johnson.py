"""Johnson, Alahi and Fei-Fei 2016."""

from stylehub.methods.feedforward import generator_method

METHOD = generator_method(
    name="johnson",
    title="Trained style",
    summary="One painting's look in real time, from a network trained on it.",
    paper="Johnson, Alahi and Fei-Fei 2016",
    category="style",
)
