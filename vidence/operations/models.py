"""Getting the models ready ahead of time."""

from vidence.errors import VidenceError
from vidence.models.bert import prepare_text_model
from vidence.models.whisper import whisper_folder
from vidence.operations.doctor import Check, DoctorReply, model_names, verdict
from vidence.progress import Progress, Reporter
from vidence.settings import Settings


def fetch_models(settings: Settings, report: Reporter) -> DoctorReply:
    from vidence.indexers.screen.ocr import MODEL, Ocr

    checks, names = [], model_names(settings)
    for number, (name, job) in enumerate(names.items()):
        report(Progress(name, "models", number / len(names)))
        try:
            (whisper_folder if job == "speech" else prepare_text_model)(name, settings.models)
            checks.append(Check(f"{job} model", "ok", name))
        except VidenceError as error:
            checks.append(Check(f"{job} model", "fault", error.message))
    Ocr(settings.models)  # its weights come in a wheel, and are made smaller on first use
    checks.append(Check("screen text model", "ok", MODEL))
    return verdict(checks)
