from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from agents_app.engine.config import file_hash
from agents_app.engine.file_kinds import LoadedWorkspace
from agents_app.engine.procedures.file_kind import PROCEDURES
from agents_app.releases.models import AgentPause
from agents_app.releases.selectors import live_publication, workspace_of
from zolva_base.api import ApiView
from zolva_base.permissions import Scope


class AgentModelSerializer(serializers.Serializer[Any]):
    provider = serializers.CharField()
    name = serializers.CharField()


class AgentSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    model = AgentModelSerializer()
    tools = serializers.ListField(child=serializers.CharField())
    confirmations = serializers.DictField(
        child=serializers.CharField(),
        help_text="For each of its `tools` that needs a yes, who gives it: `customer`, or `human` for staff.",
    )
    procedures = serializers.ListField(child=serializers.CharField(), help_text="Its procedures' names.")
    handoffs = serializers.ListField(child=serializers.CharField())
    policy = serializers.CharField(allow_null=True, help_text="The path of its policy in the release.")
    paused = serializers.BooleanField(help_text="While true, its conversations go to the desk.")
    release = serializers.CharField(help_text="The live release's hash, as audit rows name it.")
    release_number = serializers.IntegerField()
    instructions_hash = serializers.CharField()


class AgentListSerializer(serializers.Serializer[Any]):
    results = AgentSerializer(many=True)
    next = serializers.CharField(allow_null=True, help_text="Always null: every agent is on one page.")


class Agents(ApiView):
    required_scope = Scope.READ

    @extend_schema(
        operation_id="list_agents",
        summary="The agents of the live release",
        tags=["Agents"],
        responses=AgentListSerializer,
    )
    def get(self, request: Request) -> Response:
        results = []
        if publication := live_publication():
            procedures = LoadedWorkspace.without_code(workspace_of(publication.release)).get(PROCEDURES)
            agents = procedures.config.agents
            paused = set(AgentPause.objects.values_list("agent", flat=True))
            results = [
                {
                    "name": name,
                    "model": agent.model,
                    "tools": agent.tool_names,
                    "confirmations": agent.confirms,
                    "procedures": [each.name for each in procedures.of(name).values()],
                    "handoffs": agent.handoffs,
                    "policy": agent.guardrails,
                    "paused": name in paused,
                    "release": publication.release_id,
                    "release_number": publication.number,
                    "instructions_hash": file_hash(agent.instructions),
                }
                for name, agent in sorted(agents.items())
            ]
        return Response(AgentListSerializer({"results": results, "next": None}).data)


urlpatterns = [path("agents", Agents.as_view(), name="agents")]
