from django.apps import AppConfig


class KnowledgeConfig(AppConfig):
    name = "agents_app.knowledge"
