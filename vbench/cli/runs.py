"""Commands that call models."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from vbench.cli import options
from vbench.cli.output import print_table, tell
from vbench.cli.prompts import read_prompt_file
from vbench.domain import defaults

_CONCURRENCY = typer.Option(
    min=1, max=defaults.MOST_CONCURRENCY, help="How many calls to make at once to each provider."
)
Concurrency = Annotated[int, _CONCURRENCY]
Budget = Annotated[float | None, typer.Option(min=0, help="The most to spend, in USD.")]
MaxTokens = Annotated[
    int | None,
    typer.Option(
        min=1,
        max=defaults.MOST_TOKENS,
        help="The longest reply, reasoning included. Default: the model's limit in this study, or "
        f"else {defaults.MAX_TOKENS}, or {defaults.REASONING_MAX_TOKENS} if it reasons.",
    ),
]
Effort = Annotated[
    str | None, typer.Option(help=f"One of: {', '.join(defaults.REASONING_EFFORTS)}.")
]
Params = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="A provider parameter, such as top_p=0.9. Repeatable."),
]
ApiBase = Annotated[str | None, typer.Option(metavar="URL", help="The server to call.")]
ApiKeyEnv = Annotated[
    str | None,
    typer.Option(metavar="VARIABLE", help="The environment variable that holds the server's key."),
]
Timeout = Annotated[
    float | None,
    typer.Option(
        help=f"Seconds that a whole call may take. Default: {defaults.TIMEOUT_SECONDS}, or "
        f"{defaults.LONG_TIMEOUT_SECONDS} for a model that reasons or is self-hosted."
    ),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the call count and cost, and stop.")]


def generate(
    study: options.Study,
    model: Annotated[list[str], typer.Option(help="A litellm name, or local/…. Repeatable.")],
    samples: Annotated[
        int,
        typer.Option(
            min=1, max=defaults.MOST_SAMPLES, help="How many outputs to generate for each prompt."
        ),
    ] = 1,
    temperature: Annotated[
        list[str] | None,
        typer.Option(help="A temperature, or a list such as 0,0.7. Default: the model's."),
    ] = None,
    max_tokens: MaxTokens = None,
    reasoning_effort: Effort = None,
    param: Params = None,
    api_base: ApiBase = None,
    api_key_env: ApiKeyEnv = None,
    system_prompt: Annotated[
        str | None,
        typer.Option(
            help="A system prompt to send with each prompt. It replaces any that the prompt has."
        ),
    ] = None,
    concurrency: Concurrency = defaults.CONCURRENCY,
    budget: Budget = None,
    timeout: Timeout = None,
    dry_run: DryRun = False,
    state: options.State = None,
    bucket: options.Bucket = None,
    band: options.Band = None,
    language: options.Language = None,
    where: options.Where = None,
) -> None:
    """Have models answer a study's prompts. Only what is missing is paid for."""
    flags = dict(locals())
    from vbench.cli.run_progress import carry_out
    from vbench.pipeline.run_flags import plan_generate

    carry_out(*plan_generate(options.store(), study, flags), dry_run=dry_run)


def judge(
    study: options.Study,
    judge: Annotated[str, typer.Option(help="A litellm name, local/…, rules or chrf.")],
    prompt: Annotated[
        str | None,
        typer.Option(
            help="The version of the judge instructions. For pairs, the default is pair-v1."
        ),
    ] = None,
    criterion: Annotated[
        str | None,
        typer.Option(
            help="The criterion that rules or chrf score, and that --rated-only looks at. An LLM "
            "judge scores all the criteria in its instructions at once, and this must be one "
            "of them."
        ),
    ] = None,
    rejudge: Annotated[
        bool,
        typer.Option(
            "--rejudge", help="Replace verdicts that were imported or came from another request."
        ),
    ] = False,
    rated_only: Annotated[
        bool, typer.Option("--rated-only", help="Only generations that people rated.")
    ] = False,
    stability: Annotated[
        bool,
        typer.Option(
            "--stability",
            help=f"Judge {defaults.STABILITY_ITEMS} generations a second time, to see how often "
            "scores change.",
        ),
    ] = False,
    limit: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="Judge only this many, drawn at random. Rated cases that are not held out come "
            "first. It reports what the version fixed and broke, and a full run reuses the "
            "calls.",
        ),
    ] = None,
    draft: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Try the instructions in this file, on cases that the --prompt version gets wrong "
            "and right. Nothing is saved.",
        ),
    ] = None,
    spoilt: Annotated[
        bool,
        typer.Option(
            "--spoilt",
            help=f"Test the judge on {defaults.SPOILT_OUTPUTS} good outputs, each spoilt in four "
            "ways.",
        ),
    ] = False,
    pairwise: Annotated[
        bool,
        typer.Option(
            "--pairwise",
            help="Ask which of two models' outputs is better, in both orders. --limit then counts "
            "pairs, and --rated-only takes those that people voted on.",
        ),
    ] = False,
    pairs: Annotated[
        str | None,
        typer.Option(
            help="Which pairs to judge, within --limit and --budget: all (the default), baseline, "
            "or narrow, which picks those that do most to settle the ranking."
        ),
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Pair each other model with this one.")
    ] = None,
    show_request: Annotated[
        bool, typer.Option("--show-request", help="Print the first request as JSON, and stop.")
    ] = False,
    max_tokens: MaxTokens = None,
    reasoning_effort: Effort = None,
    param: Params = None,
    api_base: ApiBase = None,
    api_key_env: ApiKeyEnv = None,
    concurrency: Concurrency = defaults.CONCURRENCY,
    budget: Budget = None,
    timeout: Timeout = None,
    dry_run: DryRun = False,
    state: options.State = None,
    bucket: options.Bucket = None,
    band: options.Band = None,
    language: options.Language = None,
    model: options.Model = None,
    where: options.Where = None,
) -> None:
    """Score generations with an LLM, the rules or chrF. Only what is missing is paid for."""
    flags = dict(locals())
    from vbench.cli.run_progress import carry_out
    from vbench.pipeline.judging.judge_calls import first_request_as_json
    from vbench.pipeline.run_flags import plan_judge

    flags["draft"] = draft and read_prompt_file(draft)
    plan, limits = plan_judge(options.store(), study, flags)
    if show_request:
        print(first_request_as_json(plan))
    else:
        carry_out(plan, limits, dry_run=dry_run)


def run(
    file: Annotated[Path, typer.Argument(help="The study, as TOML.")],
    concurrency: Annotated[int | None, _CONCURRENCY] = None,
    budget: Budget = None,
    dry_run: DryRun = False,
) -> None:
    """Carry out a study file: import its prompts, generate, and judge."""
    from vbench.cli.run_progress import announce
    from vbench.formats.own_files.study_file import read_study_file
    from vbench.pipeline.engine.control import Limits
    from vbench.pipeline.study_plan import plan_study, set_up
    from vbench.text.decoding import read_bytes

    study = read_study_file(read_bytes(file), str(file))
    limits = Limits(concurrency or study.concurrency, study.budget, study.timeout)
    if budget is not None:
        limits = replace(limits, budget=budget)
    store = options.store()
    tell(*set_up(store, study, file.parent))
    plan = plan_study(store, study)
    announce(plan.lines, plan.warnings, limits, None if dry_run else plan.run(limits))


def worker() -> None:
    """Make calls for the runs on a PostgreSQL store, with this machine's keys, until stopped."""
    from vbench.cli.run_progress import stopping_on_signals
    from vbench.pipeline.engine.workers.worker import Worker
    from vbench.text.labels import counted

    working = Worker(options.store(), tell)
    with stopping_on_signals(working.stop.set):
        working.serve()
    print(f"Made {counted(working.calls, 'call')}.")


def prices(
    models: Annotated[
        list[str] | None,
        typer.Argument(help="The models to price. Default: those in the price file."),
    ] = None,
) -> None:
    """Show where the price file is, and what models cost. Writes a template if there is none."""
    from vbench.llm.prices import load_prices, price_table, price_text, save_prices

    path = options.store().prices_path
    if not path.exists():
        save_prices(path, price_text(path))
    tell(f"Price file: {path}")
    price_list = load_prices(path)
    if names := models or [name for table in price_list.own for name in table]:
        print_table(price_table(price_list, names))
