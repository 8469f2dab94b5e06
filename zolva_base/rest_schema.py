"""DRF's schema class. It is separate from `openapi`, so that commands do not load REST framework."""

from typing import Any

from drf_spectacular.openapi import AutoSchema

from zolva_base.openapi import with_access_and_errors


class ScopedSchema(AutoSchema):
    def get_auth(self) -> list[Any]:
        return []

    def get_operation(self, path: str, *args: Any, **kwargs: Any) -> Any:
        described = super().get_operation(path, *args, **kwargs)
        if not described:
            return described
        has_path_parameter = "{" in path
        errors = [404] if has_path_parameter else []
        return with_access_and_errors(described, getattr(self.view, "required_scope", None), errors)
