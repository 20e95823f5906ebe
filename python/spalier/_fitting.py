"""Fitting a model to data."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._errors import ConvergenceWarning, DegeneracyWarning
from ._inputs import prepare
from ._labels import by_row, states_left_column, take_column
from ._model import HMM
from ._progress import Bar, Progress
from ._summary import Summary, summarise
from ._values import Floats, names, one_or_more, text

_COUNTED = ("start", "transitions", "probs", "weights")
#: More than the core accepts, so that it refuses an endless range.
_MOST_CHOICES = 10_000

_MOST_SYMBOLS = 2**24


@dataclass(frozen=True, eq=False)
class Priors:
    """Conjugate priors, as imaginary observations. Each is one number, or one per entry.

    A probability that is zero stays zero. A family ignores the fields that are not its own.

    Attributes:
        start: Pseudocounts of first states (K).
        transitions: Pseudocounts of transitions (K×K).
        probs: Pseudocounts of symbols or multinomial categories (K×M).
        weights: Pseudocounts of mixture components (K×M).
        rate_counts: Poisson events (K×D) seen in `rate_exposure` steps.
        rate_exposure: The steps (K×D) in which `rate_counts` were seen.
        means: What Gaussian means are pulled towards, shaped like them.
        means_weight: How many observations `means` is worth, per Gaussian.
        scatter: Added to each Gaussian's sum of squared deviations, shaped like the covariances.
            One number goes on the diagonal.
        scatter_weight: How many observations `scatter` is worth, per Gaussian.
        variance_floor: The least variance of each column (D), kept in every direction.
    """

    start: ArrayLike = 0
    transitions: ArrayLike = 0
    probs: ArrayLike = 0
    weights: ArrayLike = 0
    rate_counts: ArrayLike = 0
    rate_exposure: ArrayLike = 0
    means: ArrayLike = 0
    means_weight: ArrayLike = 0
    scatter: ArrayLike = 0
    scatter_weight: ArrayLike = 0
    variance_floor: ArrayLike = 0


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model, and how well it fits.

    Attributes:
        model: The fitted model.
        log_likelihood: That of the data and its labels under `model`, without any prior.
        aic: 2 · parameters − 2 · log_likelihood.
        bic: ln(observations) · parameters − 2 · log_likelihood.
        converged: Whether the gain fell below `tol`, as opposed to the iterations running out.
        iterations: The number of updates that led to `model`.
        history: The log-likelihood before the first update and after each one. For Viterbi
            training, the log-probability of the best path.
        parameters: The number of free parameters: neither frozen nor zero from the outset.
        observations: The number of steps that are not wholly missing.
        passes: The passes over the data that the updates took.
        stationary: Whether the start was held at the stationary distribution of the transitions.
        held_out: The log-likelihood of held-out data, if that chose the number of states.
        starts: The starts that were tried, split-and-merge moves included.
        starts_agreed: How many of them came within 0.01 of this optimum.
        regularised: Whether every start collapsed, so that the variances were given a floor.
        warning: What is wrong with the model, if it is regularised or a state rests on a handful
            of points.
        candidates: If `states` was a range, the fit for each number, this one included.
        skipped: The numbers of states that gave no candidate, each with the reason.
    """

    model: HMM
    log_likelihood: float
    aic: float
    bic: float
    converged: bool
    iterations: int
    history: Floats
    parameters: int
    observations: int
    passes: int
    starts: int
    starts_agreed: int
    regularised: bool
    warning: str | None
    stationary: bool = False
    held_out: float | None = None
    candidates: list[Fit] = field(default_factory=list)
    skipped: dict[int, str] = field(default_factory=dict)

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> Fit:
        fields["model"] = HMM._wrap(fields["model"])
        fields["candidates"] = list(map(cls._from_fields, fields["candidates"]))
        # A frozen class's own constructor would take a tenth of a small fit's time.
        fit = object.__new__(cls)
        fit.__dict__.update(fields)
        return fit

    def summary(self, level: float = 0.95, *, threads: int | None = None) -> Summary:
        """Return the estimates with standard errors, and intervals at the confidence `level`.

        It takes two passes over the data for each free parameter, of which there may be 1,000.

        Raises:
            ValueError: If the data has changed since the fit, or the fit was pickled.
        """
        return summarise(self, level, threads)

    def __repr__(self) -> str:
        ending = "converged" if self.converged else "not converged"
        others = [
            f"\n{len(fit.model.start)} states: AIC {fit.aic:.2f}, BIC {fit.bic:.2f}"
            + ("" if fit.held_out is None else f", held-out {fit.held_out:.2f}")
            for fit in self.candidates
        ] + [f"\n{states} states: no fit, {reason}" for states, reason in self.skipped.items()]
        if self.warning:
            others.append(f"\nWarning: {self.warning}")
        return (
            f"Fit: log-likelihood {self.log_likelihood:.4f}, AIC {self.aic:.2f}, "
            f"BIC {self.bic:.2f}, {ending} after {self.iterations} iterations\n{self.model!r}"
        ) + "".join(others)


def _request(
    states: Any, emission: Any, covariance: Any, components: Any, symbols: Any, init: HMM | None
) -> _core.Request:
    if isinstance(symbols, int) and not 1 <= symbols <= _MOST_SYMBOLS:
        raise ValueError(f"symbols must be from 1 to {_MOST_SYMBOLS}, not {symbols}")
    return _core.Request(
        states,
        text("emission", emission),
        text("covariance", covariance),
        components,
        names("symbols", range(symbols) if isinstance(symbols, int) else symbols),
        None if init is None else init._core,
    )


def fit(
    X: Any,
    lengths: Any = None,
    *,
    by: Any = None,
    columns: Any = None,
    labels: Any = None,
    from_state: Any = None,
    emit_on: str | None = None,
    states: int | Iterable[int] | None = None,
    criterion: str = "bic",
    emission: str | None = None,
    covariance: str | None = None,
    components: int | None = None,
    symbols: Iterable[object] | int | None = None,
    order: int = 0,
    init: HMM | None = None,
    seed: int = 0,
    starts: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    method: str = "baum-welch",
    accelerate: bool = True,
    polish: bool = True,
    pseudocounts: float | Mapping[str, ArrayLike] | None = None,
    priors: Priors | None = None,
    smoothing: str | None = None,
    weights: ArrayLike | None = None,
    topology: str = "full",
    end: bool = False,
    stationary: bool = False,
    freeze: Iterable[str] | str = (),
    tie_emissions: Iterable[Any] = (),
    tie_transitions: Iterable[Any] = (),
    threads: int | None = None,
    progress: bool = False,
    callback: Callable[[Progress], object] | None = None,
) -> Fit:
    """Fit a model: the best of many seeded starts, or one run from `init`.

    Args:
        X, lengths, by, columns, threads: As for the methods of `HMM`.
        labels: The state of each row, or the name of a column that holds it. None or NaN is an
            unlabelled step. The labels become the names of the states.
        from_state: For a fit on transitions, the state that each row leaves, like `labels`. If
            `labels` names a column, a column "from_state" is read by default.
        emit_on: "states" (the default) or "transitions", where each arc has a distribution.
        states: The number of hidden states, or several numbers to choose from.
        criterion: What chooses among them: "bic", "aic" or "held_out", which cross-validates.
        emission: "categorical", "multinomial", "poisson", "gaussian" or "gaussian_mixture". Left
            out, text is categorical and numbers with fractions are Gaussian.
        covariance: "full" (the default), "diagonal", "spherical" or "tied".
        components: The Gaussians in each state of a mixture; 2 by default.
        symbols: The whole alphabet, or its size. By default, the symbols that occur.
        order: Let each symbol depend on this many symbols before it; implies "categorical".
        init: Run once from this model, keeping its names, its order of states and its zeros.
        seed: The seed of the starts and searches. The same seed gives the same fit.
        starts: The number of starts; by default it follows from the size of the problem.
        max_iter: The most updates in one run; 10,000 by default.
        tol: Stop when an update gains less per observation; 1e-9 by default, and 0 never stops.
        method: "baum-welch", "viterbi" to count along the best path only, or one of the searches
            "anneal" and "genetic".
        accelerate: Let Baum-Welch leap ahead where that raises the objective.
        polish: Finish a search with Baum-Welch.
        pseudocounts: Added to every count behind a probability: one number, or a dict with a
            number or array for any of "start", "transitions", "probs" and "weights". By default
            none, except that a new model is smoothed slightly if there are labels.
        priors: Conjugate priors, entry by entry.
        smoothing: "good-turing", in the place of pseudocounts, if every step has a label.
        weights: One for each sequence, or the name of a column that holds that of each row's
            sequence. A whole number counts as that many copies.
        topology: The transitions of a new model: "full", "left_right" or "banded".
            "left_right:2" and "banded:2" allow moves of two states.
        end: Give a new model end probabilities.
        stationary: Start sequences in the stationary distribution of the transitions.
        freeze: Blocks to keep as they start: "start", "transitions", "emission", "probs",
            "rates", "weights", "means", "covariances". With `init` also parts of them, such as
            "transitions[0]", "transitions[Low][High]" or "end[1]".
        tie_emissions: States that share an emission, by name or position, or a list of such groups.
        tie_transitions: Likewise for a row of transitions.
        progress: Show a bar on standard error.
        callback: Called with a `Progress` for each update. An exception in it ends the fit.

    Raises:
        ImpossibleSequenceError: If `init` cannot emit some sequence.
        CollapsedStateError: If a covariance shrinks to nothing in a run from `init`.
    """
    choices = None
    if states is not None and isinstance(states, Iterable) and not isinstance(states, str):
        choices, states = list(islice(states, _MOST_CHOICES)), None
        if init is not None:
            raise ValueError("states cannot be a range in a run from init; leave it out")
    switches = {"accelerate": accelerate, "polish": polish, "end": end, "stationary": stationary}
    for name, switch in switches.items():
        if type(switch) is not bool and not isinstance(switch, np.bool_):
            raise TypeError(f"{name} must be True or False, not {switch!r:.80}")
    if pseudocounts is not None and priors is None and isinstance(pseudocounts, Mapping):
        priors = _entry_by_entry(pseudocounts)
        pseudocounts = None
    if init is not None:
        _check_init(
            init, covariance=covariance, components=components, symbols=symbols, starts=starts
        )
    if priors is not None and not isinstance(priors, Priors):
        raise TypeError(f"priors must be a spalier.Priors, not {priors!r:.80}")
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function, not {callback!r:.80}")
    if emission is None and init is None and order != 0:
        emission = "categorical"
    request = _request(states, emission, covariance, components, symbols, init)
    emit_on = text("emit_on", emit_on) or None
    if labels is not None:
        kind = emit_on or (init.emit_on if init else "states")
        if from_state is None and kind.lower() == "transitions":
            from_state = states_left_column(X, labels)
        X, labels = take_column(X, labels)
        X, from_state = take_column(X, from_state, "from_state")
    elif from_state is not None:
        raise ValueError("from_state needs labels as well")
    weights_by_row = isinstance(weights, str)
    if weights_by_row:
        X, weights = _take_weights(X, weights)
    X, lengths, layout = prepare(X, lengths, by, columns, request.target)
    bar = Bar(max_iter) if progress else None

    def observer(*fields: Any) -> None:
        if bar is not None:
            bar.update(Progress(*fields))
        if callback is not None:
            callback(Progress(*fields))

    options = {
        "labels": None if labels is None else by_row(labels, layout.lengths),
        "from_state": None if from_state is None else by_row(from_state, layout.lengths),
        "emit_on": emit_on,
        "choices": choices,
        "criterion": text("criterion", criterion) or "bic",
        "method": text("method", method) or "baum-welch",
        "accelerate": bool(accelerate),
        "polish": bool(polish),
        "smoothing": text("smoothing", smoothing),
        "weights": weights,
        "weights_by_row": weights_by_row,
        "topology": text("topology", topology) or "full",
        "end": bool(end),
        "order": order,
        "stationary": bool(stationary),
        "tie_emissions": _groups("tie_emissions", tie_emissions),
        "tie_transitions": _groups("tie_transitions", tie_transitions),
        "seed": seed,
        "starts": starts,
        "max_iter": max_iter,
        "tol": tol,
        "pseudocounts": pseudocounts,
        "priors": priors,
        "freeze": one_or_more("freeze", freeze),
        "threads": threads,
        "observer": observer if progress or callback is not None else None,
    }
    fields: dict[str, Any] = {}
    try:
        fields = _core.fit(X, lengths, request, options)
    finally:
        if bar is not None:
            bar.close(fields.get("log_likelihood"))
    if not fields["converged"] and max_iter is None and tol != 0:
        message = f"not converged after {fields['iterations']} iterations; raise max_iter to go on"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    if fields["warning"]:
        warnings.warn(fields["warning"], DegeneracyWarning, stacklevel=2)
    return Fit._from_fields(fields)


def _take_weights(X: Any, name: object) -> tuple[Any, Any]:
    rest, column = take_column(X, name, "weights")
    if column is name:
        raise TypeError(f"weights names the column {name!r}, but X is not a table")
    return rest, np.concatenate(column) if isinstance(rest, list) else column


def _groups(argument: str, given: object) -> list[list[str]]:
    """Groups of states, where a single group need not be in a list."""
    if type(given) is tuple and not given:
        return []
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise TypeError(f"{argument} must be a list of states or of groups, not {given!r:.80}")
    items = list(given)
    if any(isinstance(item, str) or not isinstance(item, Iterable) for item in items):
        items = [items]
    return [[str(state) for state in group] for group in items]


def _entry_by_entry(pseudocounts: Mapping[str, ArrayLike]) -> Priors:
    for name in pseudocounts:
        if name not in _COUNTED:
            raise ValueError(f"pseudocounts has the key {name!r}, but the keys are {_COUNTED}")
    return Priors(**pseudocounts)


def _check_init(init: object, **seeded: object) -> None:
    if not isinstance(init, HMM):
        raise TypeError(f"init must be a spalier.HMM, not {init!r:.80}")
    for name, value in seeded.items():
        if value is not None:
            raise ValueError(f"{name} does not apply to a run from init; leave it out")


def initial_model(
    X: Any,
    lengths: Any = None,
    *,
    by: Any = None,
    columns: Any = None,
    states: int,
    emission: str | None = None,
    covariance: str | None = None,
    components: int | None = None,
    symbols: Iterable[object] | int | None = None,
    seed: int = 0,
) -> HMM:
    """Return an untrained model without zeros: the first start that `fit` would try."""
    request = _request(states, emission, covariance, components, symbols, None)
    X, lengths, _ = prepare(X, lengths, by, columns, request.target)
    return HMM._wrap(_core.initial_model(X, lengths, request, seed))
