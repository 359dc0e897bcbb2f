"""Training runs, scores and predictions as plain text."""

import math
from collections import Counter, defaultdict
from typing import TYPE_CHECKING

from emdata.cli.text import table
from emdata.wording import count

if TYPE_CHECKING:
    from emdata.recognition.evaluation import Evaluation, Level
    from emdata.recognition.prediction import Predictions
    from emdata.recognition.training import Run
    from recognizers.metrics import Scores

_MOST_CLASSES_IN_A_MATRIX = 20


def run_text(run: "Run") -> str:
    """What was trained, how it scores on the test part, and where it is."""
    training = run.checkpoint.training
    done, most = training["epochs_run"], training["epochs"]
    length = f" for {count(done, 'epoch')}" if done else ""
    lines = [
        f"Trained {run.checkpoint.model} on {count(training['samples']['train'], 'sample')}"
        f"{length} in {training['seconds']:,.1f} s ({training['device']}, {training['precision']})."
    ]
    if done < most:
        lines.append(f"Stopped early, of {most:,} epochs: validation no longer improved.")
    if (accuracy := training["validation_accuracy"]) is not None:
        kept = f"Kept epoch {training['kept_epoch']}, with" if done else "It has"
        lines.append(f"{kept} a validation accuracy of {accuracy:.1%} ({run.test.split} split).")
    return "\n".join([*lines, evaluation_text(run.test), "", f"Checkpoint: {run.path}"])


def evaluation_text(evaluation: "Evaluation") -> str:
    """The accuracy with its kind of split and what was seen, then the tables."""
    scores = evaluation.scores
    if scores is None:
        return "The test part is empty, so there is no accuracy."
    lines = [
        f"Accuracy: {scores.accuracy:.1%} on {count(scores.samples, 'sample')} "
        f"({evaluation.split} split; {_exposure(evaluation, scores.samples)})"
    ]
    lines.append(
        f"Probabilities: log loss {evaluation.log_loss:.3f}, expected calibration error "
        f"{evaluation.calibration_error:.1%} "
        f"({'calibrated on validation' if evaluation.calibrated else 'not calibrated'})."
    )
    if seen := evaluation.left_out.get("seen", 0):
        lines.append(f"Left out {count(seen, 'sample')} of looks trained or validated on.")
    if related := evaluation.left_out.get("related", 0):
        lines.append(f"Left out {count(related, 'sample')} that the split kept with such looks.")
    groups = [(_level(level), part) for level, part in evaluation.levels.items()]
    if len(evaluation.polarizations) > 1:
        groups += evaluation.polarizations.items()
    if len(evaluation.levels) > 1:
        groups.append(("all", scores))
    rows = [[f"{evaluation.split} split", "samples", "accuracy", "precision", "recall", "F1"]]
    for name, part in groups:
        shares = (f"{x:.1%}" for x in (part.accuracy, part.precision, part.recall, part.f1))
        rows.append([name, f"{part.samples:,}", *shares])
    tables = table(rows, right=range(1, 6)), _confusion(evaluation.classes, scores)
    return "\n\n".join(["\n".join(lines), *tables])


def votes_text(predictions: "Predictions") -> str:
    """What each ship was most often taken for, at each level."""
    who = predictions.identities
    votes: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    columns = (who[name].tolist() for name in ("ship", "scr", "snr"))
    for ship, scr, snr, predicted in zip(*columns, predictions.predicted, strict=True):
        votes[ship, _level((scr, snr))][predicted] += 1
    rows = [("ship", "level", "samples", "most often taken for")]
    for (ship, level), tally in votes.items():
        leading = (f"{name} {n / tally.total():.0%}" for name, n in tally.most_common(3))
        rows.append((ship, level, f"{tally.total():,}", ", ".join(leading)))
    return (
        f"Classified {count(who['seen'].size, 'sample')}, {who['seen'].sum():,} of them from "
        f"looks trained or validated on.\n{table(rows, right=[2])}"
    )


def _exposure(evaluation: "Evaluation", samples: int) -> str:
    text = "no look seen in training"
    if evaluation.seen:
        text = f"{evaluation.seen / samples:.1%} from looks seen in training"
    if evaluation.related:
        text += f", {evaluation.related / samples:.1%} from looks kept together with seen ones"
    return text


def _level(level: "Level") -> str:
    named = zip(("SCR", "SNR"), level, strict=True)
    added = [f"{name} {db:g} dB" for name, db in named if db is not None and not math.isnan(db)]
    return ", ".join(added) or "clean"


def _confusion(classes: list[str], scores: "Scores") -> str:
    if len(classes) > _MOST_CLASSES_IN_A_MATRIX:
        return f"  The confusion matrix of {len(classes):,} classes is in the --json output."
    numbers = range(1, len(classes) + 1)
    rows = [("", "true \\ predicted", *numbers)]
    rows += [(*name, *row) for *name, row in zip(numbers, classes, scores.confusion, strict=True)]
    return table(rows, right=[0, *range(2, len(classes) + 2)])
