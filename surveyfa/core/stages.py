"""Lazy, cached evaluation of a graph of stages. A stage is a function with each parameter bound to an input.

`make_stage` takes the function's own keywords, and each binding is typed as the value that will replace it.
So mypy checks the names and types of a stage's inputs as it would those of a call.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, cast

from surveyfa.core.findings import Finding
from surveyfa.core.settings import Settings
from surveyfa.numerics.progress import report_progress


@dataclass(frozen=True, eq=False)
class Stage[Value]:
    """A node of the graph: `compute`, called with the values of its `bindings`."""

    label: str
    """The task name that a `progress` callback receives."""
    compute: Callable[..., Value]
    bindings: Mapping[str, _Binding]


@dataclass(frozen=True, eq=False)
class _Alternatives[Value](Stage[Value]):
    """Has the result of the first of its `bindings` that is not None."""


@dataclass(frozen=True)
class _Dependency:
    stage: Stage[Any]
    is_required: bool


@dataclass(frozen=True)
class _SettingsSelection:
    names: tuple[str, ...]
    overrides: Stage[dict[str, Any]] | None


class _RunInput(Enum):
    SOURCE = auto()
    FINDINGS = auto()


class _SettingNames:
    def __getattr__(self, name: str) -> str:
        return name


type _Binding = _Dependency | _SettingsSelection | _RunInput

SOURCE: Any = _RunInput.SOURCE
"""Binds the run's file or DataFrame. The cache keeps only its fingerprint."""
FINDINGS = cast(list[Finding], _RunInput.FINDINGS)
"""Binds an empty list. What the function appends to it is cached with its value."""
SETTING = cast(Settings, _SettingNames())
"""Names a setting for `select_settings`, as in `SETTING.seed`, so that mypy checks the name."""


def make_stage[**Parameters, Value](
    label: str, compute: Callable[Parameters, Value], /, *args: Parameters.args, **bindings: Parameters.kwargs
) -> Stage[Value]:
    """Return the stage that calls `compute` with these keyword `bindings`, evaluated in the order given."""
    if args:
        raise TypeError(f"The stage {label!r} has {len(args)} positional bindings. Bind them by keyword.")
    return Stage(label, compute, frozendict(cast(dict[str, _Binding], bindings)))


def required[Value](stage: Stage[Value | None]) -> Value:
    """Bind the value of `stage`. If that is None, the dependent stage is skipped and is None too."""
    return cast(Value, _Dependency(stage, is_required=True))


def optional[Value](stage: Stage[Value]) -> Value | None:
    """Bind the value of `stage`, which is None if it was skipped."""
    return cast(Value, _Dependency(stage, is_required=False))


def select_settings(*names: object, overrides: Stage[dict[str, Any]] | None = None) -> Settings:
    """Bind settings that have only the attributes `names`, so that no other can invalidate the cached result.

    The values that the stage `overrides` computes replace the user's.
    """
    return cast(Settings, _SettingsSelection(tuple(map(str, names)), overrides))


def choose_first[Value](*stages: Stage[Value | None]) -> Stage[Value]:
    """Return the stage whose value is the first of `stages` that is not None. Later ones are not computed."""
    bindings = {stage.label: _Dependency(stage, is_required=False) for stage in stages}
    return _Alternatives(stages[0].label, cast(Callable[..., Value], stages[0].compute), frozendict(bindings))


@dataclass(frozen=True, eq=False)
class StageResult:
    """A stage's value and findings. Its identity stands for its inputs in the cache keys of later stages."""

    value: Any
    findings: tuple[Finding, ...] = ()


_SKIPPED = StageResult(None)


class Run:
    """Computes each stage when it is first requested, unless `cached_results` has it for the same inputs."""

    def __init__(
        self,
        source: object,
        source_fingerprint: Hashable,
        settings: Settings,
        cached_results: Mapping[Hashable, StageResult],
    ) -> None:
        self._source, self._source_fingerprint = source, source_fingerprint
        self._settings, self._cached_results = settings, cached_results
        self._results: dict[Stage[Any], StageResult] = {}
        self.results_by_key: dict[Hashable, StageResult] = {}

    def __getitem__[Value](self, stage: Stage[Value]) -> Value:
        return self._get_result(stage).value

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The findings of the stages evaluated so far, in the order of evaluation."""
        return tuple(
            finding for result in dict.fromkeys(self._results.values()) for finding in result.findings
        )

    def _get_result(self, stage: Stage[Any]) -> StageResult:
        if stage not in self._results:
            self._results[stage] = self._evaluate_stage(stage)
        return self._results[stage]

    def _evaluate_stage(self, stage: Stage[Any]) -> StageResult:
        dependencies = [binding for binding in stage.bindings.values() if isinstance(binding, _Dependency)]
        if isinstance(stage, _Alternatives):
            results = (self._get_result(dependency.stage) for dependency in dependencies)
            return next((result for result in results if result.value is not None), _SKIPPED)
        if any(dependency.is_required and self[dependency.stage] is None for dependency in dependencies):
            return _SKIPPED
        findings: list[Finding] = []
        inputs = {name: self._resolve_binding(binding, findings) for name, binding in stage.bindings.items()}
        cache_key = stage, *(key for _, key in inputs.values())
        if (result := self._cached_results.get(cache_key)) is None:
            report_progress(stage.label, 0, None)
            value = stage.compute(**{name: argument for name, (argument, _) in inputs.items()})
            result = StageResult(value, tuple(findings))
        self.results_by_key[cache_key] = result
        return result

    def _resolve_binding(self, binding: _Binding, findings: list[Finding]) -> tuple[Any, Hashable]:
        """Return the argument for `binding`, and its part of the cache key."""
        match binding:
            case _Dependency(stage):
                return self[stage], self._get_result(stage)
            case _SettingsSelection(names, overrides):
                settings = self._settings.model_copy(update=self[overrides]) if overrides else self._settings
                return settings.select_fields(names), repr([getattr(settings, name) for name in names])
            case _RunInput.SOURCE:
                return self._source, self._source_fingerprint
            case _RunInput.FINDINGS:
                return findings, None
