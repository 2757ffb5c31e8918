"""The Gradio app. A view is a module in `views/` and a folder in `static/`."""
