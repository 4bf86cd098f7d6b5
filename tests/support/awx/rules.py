"""What AWX accepts and what it makes of it, as its source has it at 24.6.1."""

import re
from types import SimpleNamespace

import jsonschema
import yaml
from jinja2 import StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

TEXT, FLAG = {"type": "string"}, {"type": "boolean"}
ANSWER_TYPES = {"text": str, "textarea": str, "multiplechoice": str, "integer": int}
RESERVED = r"ANSIBLE_.*|AWX_HOST|(PYTHON)?PATH|VIRTUAL_ENV|(JOB|INVENTORY\w*)_ID|REST_API_\w+|CACHE|PROJECT_REVISION"


def closed(required=(), /, **properties):
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def check_credential_type(kind):
    """From CredentialTypeInputField and CredentialTypeInjectorField in awx/main/fields.py."""
    name = {**TEXT, "pattern": r"^[a-zA-Z_]\w*$"}
    sort = {"enum": ["string", "boolean"]}
    field = closed(["id", "label"], id=name, label=TEXT, type=sort, help_text=TEXT, multiline=FLAG, secret=FLAG)
    jsonschema.validate(kind["inputs"], closed(fields={"items": field}, required={"items": TEXT}))
    env = {"propertyNames": name, "additionalProperties": {**TEXT, "pattern": "^[\x00-\x7f]*$"}}
    jsonschema.validate(kind["injectors"], closed(file=closed(template=TEXT), env=env))

    fields = kind["inputs"]["fields"]
    ids = [each["id"] for each in fields]
    assert len({*ids, "tower"}) == len(ids) + 1, "a field's id is taken"
    assert not any({"secret", "multiline"} & set(each) for each in fields if each["type"] == "boolean")
    assert not any(re.fullmatch(RESERVED, each) for each in kind["injectors"]["env"])
    values = {**dict.fromkeys(ids, "example"), "tower": SimpleNamespace(filename="example")}
    for text in [*kind["injectors"]["file"].values(), *kind["injectors"]["env"].values()]:
        ImmutableSandboxedEnvironment(undefined=StrictUndefined).from_string(text).render(values)


def injected(kind, inputs, file):
    """From CredentialType.inject_credential. A field that is left empty is undefined, or False for a box."""
    fields = {field["id"]: field for field in kind["inputs"]["fields"]}
    assert set(kind["inputs"]["required"]) <= set(inputs) <= set(fields)
    values = {name: False for name in fields if fields[name]["type"] == "boolean"}
    values.update({name: value for name, value in inputs.items() if value != ""}, tower=SimpleNamespace(filename=file))

    def render(text):
        return ImmutableSandboxedEnvironment().from_string(text).render(values)

    file.write_text(render(kind["injectors"]["file"]["template"]))
    return {name: render(text) for name, text in kind["injectors"]["env"].items()}


def check_survey(survey):
    """From JobTemplateSurveySpec in awx/api/views."""
    question = closed(
        ["type", "question_name", "variable", "required"],
        type={"enum": list(ANSWER_TYPES)},
        **dict.fromkeys(["question_name", "question_description", "variable"], TEXT),
        **{name: {"type": "integer"} for name in ("min", "max")},
        required=FLAG,
        choices={"items": TEXT},
        default={},
    )
    spec = {"type": "array", "minItems": 1, "items": question}
    jsonschema.validate(survey, closed(["name", "description", "spec"], name=TEXT, description=TEXT, spec=spec))
    assert len({each["variable"] for each in survey["spec"]}) == len(survey["spec"]), "a variable is asked twice"
    for each in survey["spec"]:
        assert ("choices" in each) == (each["type"] == "multiplechoice")
        if "default" in each:
            _check_answer(each, each["default"])


def answered(template, **answers):
    """Extra vars, from SurveyJobTemplateMixin. Of the questions that are passed over, only text can arrive blank."""
    questions = {each["variable"]: each for each in template["survey_spec"]["spec"]}
    values = {name: "" for name, each in questions.items() if each["type"] in ("text", "textarea")}
    values.update({name: each["default"] for name, each in questions.items() if "default" in each}, **answers)
    for name, value in values.items():
        _check_answer(questions[name], value)
    assert all(values.get(name) for name, each in questions.items() if each["required"])
    return values


def _check_answer(question, value):
    assert type(value) is ANSWER_TYPES[question["type"]]
    assert value in question.get("choices", [value])
    size = len(value) if isinstance(value, str) else value
    assert question.get("min", size) <= size <= question.get("max", size)


class _MarksEachText(yaml.SafeDumper):
    pass


_MarksEachText.add_representer(str, lambda dumper, text: dumper.represent_scalar("!unsafe", text))


def extra_vars_file(variables):
    """Return the text of a job's env/extravars. From safe_dump in awx/main/utils/safe_yaml.py."""
    return yaml.dump(variables, Dumper=_MarksEachText, default_flow_style=False)


def on_the_page(event):
    """Return what the job's page shows of an event. From JobEventSerializer, with EVENT_STDOUT_MAX_BYTES_DISPLAY."""
    text = event.get("stdout", "")
    return text if event["event"].startswith("playbook_on") or len(text) <= 1024 else f"{text[:1023]}…"


def hosts_of(stats):
    """Return whether each host has failed, for those that a job updates. From JobEvent in awx/main/models/events.py."""
    counted = {host for kind in ("changed", "dark", "failures", "ok", "processed", "skipped") for host in stats[kind]}
    return {host: bool(stats["failures"].get(host) or stats["dark"].get(host)) for host in counted}


def playbooks_in(folder):
    """From could_be_playbook in awx/main/utils/ansible.py: a line must start like a play."""
    starts = re.compile(r"^[\s-]*(hosts|(ansible\.builtin\.)?import_playbook):", re.MULTILINE)
    return [str(path.relative_to(folder)) for path in folder.rglob("*.yml") if starts.search(path.read_text())]
