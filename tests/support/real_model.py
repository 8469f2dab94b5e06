"""The real embedding model of the tests marked `model`. Run this module to download it."""

from agents_app.engine.knowledge.embeddings import model_files

MODEL = "Xenova/all-MiniLM-L6-v2"

if __name__ == "__main__":
    print(model_files.download(MODEL))
