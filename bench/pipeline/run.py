"""A run, from top to bottom: load, plan, train, predict, attack. Stored work is not redone."""

from functools import partial

from textsiege.bench.config.schema import Config
from textsiege.bench.devices import check_precision, choose_device
from textsiege.bench.display import Display
from textsiege.bench.executors.base import Executor
from textsiege.bench.executors.local import LocalExecutor
from textsiege.bench.inputs import Inputs
from textsiege.bench.pipeline.attack import attack, attack_by_transfer
from textsiege.bench.pipeline.drift import check_black_boxes, check_plugin_answers
from textsiege.bench.pipeline.plugin_check import check_plugins
from textsiege.bench.pipeline.predict import certify, predict_further_sets, predict_test_split
from textsiege.bench.pipeline.state import RunState
from textsiege.bench.pipeline.train import train
from textsiege.bench.plan import MissingWork, Model, make_plan
from textsiege.bench.prepare import load_inputs, summary_lines
from textsiege.bench.specs.answer_cache import AnswerCache
from textsiege.bench.store.folder import RunFolder


def run_pipeline(
    config: Config,
    store: RunFolder,
    device: str,
    display: Display,
    workers: int | None = None,
    retry_errors: bool = False,
    on_ray: bool = False,
) -> Inputs:
    """Do the work that the folder lacks. The caller holds its lock, and any connection to Ray."""
    answers = AnswerCache.of(store, config, retry_errors, asks=True)
    inputs, executor = _start(config, answers, device, display, workers, on_ray)
    plan = make_plan(inputs, store)
    missing = MissingWork(plan, inputs, store, retry_errors)
    state = RunState(inputs, plan, missing, executor, store, display)
    searches = missing.searches
    for line in summary_lines(inputs):
        display.say(line)
    display.say(
        f"Cells: {len(plan.cells)}, on {len(inputs.dataset.sample):,} examples each. Searches "
        f"still to run: {sum(map(len, searches.values())):,}. Device: {executor.device_name}. "
        f"Precision: {config.precision}."
    )

    broken = check_plugins(inputs, searches, display)
    state.write_manifest()
    for model in plan.models:
        if model.defender in broken:
            state.fail(model, broken[model.defender])

    executor.map(partial(_train_and_predict, state), plan.models)
    attack(state, {cell: each for cell, each in searches.items() if not cell.sources})
    attack_by_transfer(state, {cell: each for cell, each in searches.items() if cell.sources})
    if missing.computes:
        check_black_boxes(state)
    return inputs


def _train_and_predict(state: RunState, model: Model) -> None:
    """One model's work before the attacks, so that a useless one shows before the next trains."""
    if model in state.failed:
        return
    with state.isolating(model), state.locks[model.predictions]:
        if state.missing.needs_weights(model):
            train(state, model)
        predict_test_split(state, model)
        check_plugin_answers(state, model)
        predict_further_sets(state, model)
        certify(state, model)


def _start(
    config: Config,
    answers: AnswerCache,
    device: str,
    display: Display,
    workers: int | None,
    on_ray: bool,
) -> tuple[Inputs, Executor]:
    if not on_ray:
        check_precision(config.precision, choose_device(device))
        inputs = load_inputs(config, device, display, answers)
        return inputs, LocalExecutor(inputs, display, workers)
    from textsiege.bench.executors.ray_cluster import checked_nodes
    from textsiege.bench.executors.ray_executor import RayExecutor

    nodes = checked_nodes(device)
    check_precision(config.precision, nodes.device)
    inputs = load_inputs(config, "cpu", display, answers)  # this machine may have no GPU
    return inputs, RayExecutor(inputs, nodes, display)
