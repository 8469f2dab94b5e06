import pytest
from django.urls import path
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel
from rest_framework import serializers
from rest_framework.response import Response

from zolva_base.access import actor_of
from zolva_base.api import ApiError, ApiListView, ApiView
from zolva_base.openapi import operation
from zolva_base.permissions import Scope
from zolva_site.models import User
from zolva_site.urls import handler400, handler404, handler500  # noqa: F401


class Person(serializers.Serializer):
    username = serializers.CharField()


class People(ApiListView):
    required_scope = Scope.READ
    serializer_class = Person
    queryset = User.objects.all()
    ordering = ("username",)


class Echo(ApiView):
    required_scope = Scope.DESK

    @extend_schema(request=Person, responses={200: Person, 409: None})
    def post(self, request):
        person = Person(data=request.data)
        person.is_valid(raise_exception=True)
        if person.data["username"] == "taken":
            raise ApiError(409, "Already decided.", "already_decided")
        if person.data["username"] == "bug":
            raise RuntimeError("private detail")
        return Response({"username": actor_of(request)})


class Forgetful(ApiView):
    schema = None

    def get(self, request):
        return Response()


urlpatterns = [
    path("api/v1/people", People.as_view()),
    path("api/v1/echo", Echo.as_view()),
    path("api/v1/forgetful", Forgetful.as_view()),
]


@pytest.fixture(autouse=True)
def _these_routes(settings, db):
    settings.ROOT_URLCONF = __name__


def problem_of(response):
    assert response["Content-Type"] == "application/problem+json"
    assert response.json()["status"] == response.status_code
    return response.status_code, response.json()["code"]


def test_a_key_acts_under_its_name_and_only_in_its_scope(api_client):
    body = {"username": "x"}
    assert api_client("desk", name="crm").post("/api/v1/echo", body).json() == {"username": "key:crm"}
    assert problem_of(api_client("read").post("/api/v1/echo", body)) == (403, "missing_scope")
    assert api_client(*Scope).get("/api/v1/forgetful").status_code == 403


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer zk_wrong", "Basic YTpi", "Bearer \xff"])
def test_a_missing_or_wrong_key_is_a_401(client, header):
    response = client.get("/api/v1/people", headers={"Authorization": header})
    assert problem_of(response) == (401, "unauthorized")
    assert response["WWW-Authenticate"] == "Bearer"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"{", (400, "invalid_json")),
        (b"\xff", (400, "invalid_json")),
        (b'{"username": NaN}', (400, "invalid_json")),
        (b"[" * 500_000, (400, "invalid_json")),
        (b" " * 1_100_000, (413, "too_large")),
        (b" " * 5_000_000, (413, "too_large")),
        (b"[]", (400, "invalid")),
        (b'{"username": "\\ud800"}', (400, "invalid")),
        (b'{"username": "taken"}', (409, "already_decided")),
    ],
    ids=lambda value: str(value)[:24],
)
def test_every_refused_body_gets_a_problem_document(api_client, body, expected):
    assert (
        problem_of(api_client("desk").post("/api/v1/echo", body, content_type="application/json")) == expected
    )


def test_wrong_paths_methods_types_and_our_own_bugs_get_one_too(api_client):
    client = api_client("desk")
    client.raise_request_exception = False
    assert problem_of(client.get("/api/v1/nothing"))[0] == 404
    assert problem_of(client.get("/api/v1/echo", headers={"Accept": "text/html"}))[0] == 405
    assert problem_of(client.post("/api/v1/echo", "x", content_type="text/plain"))[0] == 415
    crash = client.post("/api/v1/echo", {"username": "bug"})
    assert problem_of(crash)[0] == 500
    assert "private detail" not in crash.text


def test_invalid_fields_are_named(api_client):
    errors = api_client("desk").post("/api/v1/echo", {}).json()["errors"]
    assert errors == [{"field": "username", "message": "This field is required."}]


def test_following_next_reads_a_whole_list(api_client):
    User.objects.bulk_create(User(username=name) for name in "edcba")
    client, url, pages = api_client("read"), "/api/v1/people?limit=2", []
    while url:
        page = client.get(url).json()
        pages.append("".join(row["username"] for row in page["results"]))
        url = page["next"]
    assert pages == ["ab", "cd", "e"]


@pytest.mark.parametrize("query", ["limit=0", "limit=201", "limit=²", "cursor=é", "cursor=W10=", "x=%00"])
def test_a_bad_list_query_is_a_400(api_client, query):
    assert problem_of(api_client("read").get(f"/api/v1/people?{query}"))[0] == 400


def test_a_key_over_its_rate_is_told_when_to_return_and_others_are_not(api_client, monkeypatch):
    from zolva_base.ratelimit import RateLimiter

    limiter = RateLimiter(2, clock=lambda: 0)
    monkeypatch.setattr("zolva_base.bearer.key_limiter", lambda: limiter)
    busy = api_client("read")
    *allowed, refused = (busy.get("/api/v1/people") for _ in range(3))
    assert [response.status_code for response in allowed] == [200, 200]
    assert (problem_of(refused)[0], refused["Retry-After"]) == (429, "1")
    assert api_client("read").get("/api/v1/people").status_code == 200


def test_both_kinds_of_route_are_described_alike(monkeypatch):
    class Part(BaseModel):
        text: str

    class Whole(BaseModel):
        part: Part

    class Routing:
        described = operation(
            "send", "Send", tag="T", scope=Scope.DESK, request=Whole, responses={200: Whole}
        )
        openapi_paths = {"/api/v1/send/{agent}": {"post": described}}

    monkeypatch.setattr("zolva_site.openapi.app_modules", lambda name: [Routing])
    document = SchemaGenerator(patterns=urlpatterns).get_schema(public=True)
    consumer, view = (document["paths"][f"/api/v1/{name}"]["post"] for name in ("send/{agent}", "echo"))
    assert consumer["security"] == view["security"] == [{"apiKey": ["desk"]}]
    assert consumer["responses"]["429"] == view["responses"]["429"]
    assert "application/problem+json" in view["responses"]["409"]["content"]
    assert consumer["parameters"][0]["name"] == "agent"
    assert "Part" in document["components"]["schemas"]
