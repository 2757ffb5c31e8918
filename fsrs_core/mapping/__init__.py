"""From a scene and labels on it to chips, and from a model to a class map."""
