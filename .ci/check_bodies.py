"""Validates request bodies against the request types of the vendors' SDKs, offline.

usage: check_bodies.py BODIES.jsonl
"""

import collections.abc
import copy
import importlib
import json
import sys
import types
import typing
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

Check = Callable[[dict[str, Any]], None]


def import_item(path: str) -> Any:
    module, name = path.rsplit(".", 1)
    return getattr(importlib.import_module(module), name)


def validate_type(value: Any, hint: Any, path: str) -> None:
    """Validates `value` against a type hint, since a TypedDict has no run-time checks."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint in (object, Any):
        return
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        validate_type(value, arguments[0], path)
    elif origin in (typing.Union, types.UnionType):
        errors = [
            capture_error(validate_type, value, variant, path) for variant in arguments
        ]
        if all(errors):
            raise ValueError(
                max(errors, key=lambda text: text.split(" ")[0].count("."))
            )
    elif origin is typing.Literal:
        require(value in arguments, f"{path} is not one of {arguments}")
    elif origin in (dict, collections.abc.Mapping):
        require(isinstance(value, dict), f"{path} is not an object")
    elif origin is not None:
        require(isinstance(value, list), f"{path} is not an array")
        for index, item in enumerate(value):
            validate_type(item, arguments[0], f"{path}.{index}")
    elif import_item("typing_extensions.is_typeddict")(hint):
        require(isinstance(value, dict), f"{path} is not an object")
        members = typing.get_type_hints(hint, include_extras=True)
        for key, member in members.items():
            is_required = typing.get_origin(member) is typing.Required
            require(key in value or not is_required, f"{path}.{key} is missing")
        for key, member in value.items():
            require(key in members, f"{path}.{key} is unknown")
            validate_type(member, members[key], f"{path}.{key}")
    else:
        require(
            isinstance(value, (int, float) if hint is float else hint),
            f"{path} is not of type {hint}",
        )


def require(condition: bool, message: str) -> None:
    if not condition:
        raise ValueError(message)


def capture_error(check: Callable[..., None], *arguments: Any) -> str:
    try:
        check(*arguments)
    except (
        ValueError,
        import_item("botocore.exceptions.ParamValidationError"),
    ) as error:
        return str(error)
    return ""


def build_typed_dict_check(module: str, name: str) -> Check:
    def check(body: dict[str, Any]) -> None:
        variant = "Streaming" if body.get("stream") else "NonStreaming"
        validate_type(body, import_item(f"{module}.{name}{variant}"), "body")

    return check


def check_members_retained(original: Any, dumped: Any, path: str) -> None:
    """Detects unknown members, which a pydantic model may drop silently."""
    if isinstance(original, dict) and isinstance(dumped, dict):
        for key, member in original.items():
            require(key in dumped, f"{path}.{key} is unknown")
            check_members_retained(member, dumped[key], f"{path}.{key}")
    elif isinstance(original, list) and isinstance(dumped, list):
        for index, (item, other) in enumerate(zip(original, dumped, strict=True)):
            check_members_retained(item, other, f"{path}.{index}")


def validate_model(path: str, value: Any) -> None:
    dumped = (
        import_item(path)
        .model_validate_json(json.dumps(value))
        .model_dump(by_alias=True, warnings=False)
    )
    check_members_retained(value, dumped, "body")


def check_gemini(body: dict[str, Any]) -> None:
    names = {
        "systemInstruction": "Content",
        "contents": "Content",
        "tools": "Tool",
        "toolConfig": "ToolConfig",
        "generationConfig": "GenerationConfig",
    }
    for key, value in body.items():
        require(key in names, f"body.{key} is unknown")
        for part in value if isinstance(value, list) else [value]:
            validate_model(f"google.genai.types.{names[key]}", part)


def check_converse(body: dict[str, Any]) -> None:
    service = import_item("botocore.loaders.Loader")().load_service_model(
        "bedrock-runtime", "service-2"
    )
    operation = import_item("botocore.model.ServiceModel")(service).operation_model(
        "Converse"
    )
    import_item("botocore.validate.validate_parameters")(
        {"modelId": "m", **body}, operation.input_shape
    )


def check_ollama(body: dict[str, Any]) -> None:
    # The server accepts these members, but its Python client omits them. Live tests cover them.
    body = copy.deepcopy(
        {key: body[key] for key in body.keys() - {"truncate", "shift"}}
    )
    for tool in body.get("tools", []):
        del tool["function"]["parameters"]["additionalProperties"]
    for message in body["messages"]:
        message["images"] = [{"value": image} for image in message.get("images", [])]
        validate_model("ollama._types.Message", message)
    validate_model("ollama._types.ChatRequest", body)


RESPONSES = build_typed_dict_check(
    "openai.types.responses.response_create_params", "ResponseCreateParams"
)
CHAT = build_typed_dict_check(
    "openai.types.chat.completion_create_params", "CompletionCreateParams"
)
MESSAGES = build_typed_dict_check(
    "anthropic.types.message_create_params", "MessageCreateParams"
)


def check_messages(body: dict[str, Any]) -> None:
    # The SDK's API version has removed `temperature`. The version that we request has it.
    MESSAGES({key: body[key] for key in body.keys() - {"temperature"}})


def check_vertex_messages(body: dict[str, Any]) -> None:
    """The SDK's Vertex client moves the model into the URL, and adds a version."""
    body = dict(body)
    require(
        isinstance(body.pop("anthropic_version", None), str),
        "body.anthropic_version is missing",
    )
    require("model" not in body, "body.model is unknown")
    check_messages({"model": "m", **body})


CHECKS: dict[str, Check] = {
    "openai": RESPONSES,
    "azure-responses": RESPONSES,
    "openai-chat": CHAT,
    "azure": CHAT,
    "anthropic": check_messages,
    "vertex-claude": check_vertex_messages,
    "gemini": check_gemini,
    "vertex": check_gemini,
    "bedrock": check_converse,
    "mistral": lambda body: validate_model(
        "mistralai.client.models.ChatCompletionRequest", body
    ),
    "ollama": check_ollama,
}


def generate_invalid_bodies(body: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yields `body` with an unknown member at the root, then in its first message."""
    yield {**body, "unknown_member": 1}
    key = next(key for key in ("messages", "contents", "input") if key in body)
    if isinstance(body[key], list):
        yield {**body, key: [{**body[key][0], "unknown_member": 1}, *body[key][1:]]}


def main() -> int:
    counts: Counter[str] = Counter()
    failures = []
    with open(sys.argv[1], encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            check, label = CHECKS[row["provider"]], f"{row['provider']}, {row['case']}"
            counts[row["provider"]] += 1
            if error := capture_error(check, row["body"]):
                failures.append(f"{label}: {error}")
            if counts[row["provider"]] == 1:
                for body in generate_invalid_bodies(row["body"]):
                    if not capture_error(check, body):
                        failures.append(f"{label}: an invalid body was accepted")
    failures += [
        f"{name}: the input has no body for this provider"
        for name in CHECKS.keys() - counts.keys()
    ]
    print(dict(counts), *failures, sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
