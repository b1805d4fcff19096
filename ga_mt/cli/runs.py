"""`ga-mt merge` and `ga-mt report`, which work on finished run folders."""

import logging

from ga_mt.api.runs import merge_runs, open_shards, report
from ga_mt.cli import attack, information, sample, translate
from ga_mt.cli.options import Arguments
from ga_mt.cli.outputs import check_outputs, write_finished
from ga_mt.cli.parser import OUTPUT_FLAGS
from ga_mt.errors import InputError
from ga_mt.formats.layout import Layout, shared_layout
from ga_mt.formats.output import check_destination, is_stream

_FINISH = {
    "translate": translate.finish_translations,
    "attack": attack.finish_set,
    "sample": sample.finish_samples,
    "surprisal": information.finish_surprisal,
    "entropy": sample.finish_entropy,
}


def run_merge(arguments: Arguments) -> None:
    shards = open_shards(arguments.shards)
    arguments.inputs = [path for shard in shards for path in shard.inputs()]
    for output in arguments.outputs:
        check_destination(output, [*arguments.shards, *arguments.inputs])
    command = shards[0].manifest()["command"]
    for flag, (owner, _, _) in OUTPUT_FLAGS.items():
        if command != owner and getattr(arguments, flag[2:].replace("-", "_")):
            raise InputError(f"{flag} is for shards of {owner}, and these are of {command}")
    check_outputs(arguments, command)
    layout = Layout()
    if command == "translate":
        if not arguments.plain_output:
            layout = shared_layout([s.path for s in shards], shards[0].manifest()["segments"])
        translate.check_layout(arguments.output, layout.format)
    with merge_runs(shards, arguments.folder, overwrite=arguments.overwrite) as folder:
        if command == "translate":
            layout.save(folder.path)
        write_finished(arguments, folder, _FINISH[command])


def run_report(arguments: Arguments) -> None:
    page = report(arguments.run, arguments.output, overwrite=arguments.overwrite)
    if not is_stream(page):
        logging.getLogger("ga_mt").info("wrote %s", page)
