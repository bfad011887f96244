"""`deskhand setup`: asks for the token and the model, tries each, and writes `.env`."""

import logging
import os
import secrets
import sys
from argparse import Namespace
from collections.abc import Mapping

from bot.cli.checks import CALL_WORKED, MAIN_MODEL, Checklist, check_token, try_tool_call
from bot.cli.prompts import ask, keep_anyway, picked, show_numbered
from bot.config.envfile import update_env_file
from bot.config.settings import (
    ENV_FILE,
    OPENAI_URL,
    Settings,
    SettingsError,
    runs_here,
    same_server,
    saved_variables,
    sift_settings,
)
from bot.discord.application import PORTAL, Application
from bot.errors import MISUSED
from bot.llm.model import open_model
from bot.llm.types import ModelError
from bot.store.files import DatabaseRefused, WrongKey, as_stored
from bot.store.store import database_file
from bot.terminal.front import tell
from bot.terminal.session import Stop

EMBEDDED = "local"
PROVIDERS = {
    "OpenAI": OPENAI_URL,
    "DeepSeek": "https://api.deepseek.com",
    "Qwen (China)": "https://dashscope.aliyuncs.com/compatible-mode/v1",
    "Qwen (Singapore)": "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
    "Kimi": "https://api.moonshot.ai/v1",
    "Kimi (China)": "https://api.moonshot.cn/v1",
    "Gemini": "https://generativelanguage.googleapis.com/v1beta/openai",
    "Anthropic": "https://api.anthropic.com/v1",
    "OpenRouter": "https://openrouter.ai/api/v1",
    "Groq": "https://api.groq.com/openai/v1",
    "Mistral": "https://api.mistral.ai/v1",
    "Ollama": "http://localhost:11434/v1",
    "llama.cpp": "http://localhost:8080/v1",
    "vLLM": "http://localhost:8000/v1",
    "LM Studio": "http://localhost:1234/v1",
    "Embedded": EMBEDDED,
}
MAX_MODELS_SHOWN = 40
PORTAL_STEPS = f"""\
Step 1 of 2: Discord. Open {PORTAL}
  - Choose New Application, and name it.
  - Under Bot, switch on Message Content Intent, so that it can follow whole channels.
  - Under Bot, switch off Public Bot, so that only you can invite it.
    (First set Install Link to None, under Installation.)
  - Under Bot, choose Reset Token, and copy the token.
Secrets do not show as you paste them. Enter takes the value in [brackets]. Ctrl-C changes nothing."""
KEEP_THE_KEY = """\
It has a new DATABASE_KEY, which encrypts the database and its backups from the bot's next start.
Keep a copy of that key in a password manager: without it, nobody can open them."""


async def main(options: Namespace) -> int:
    logging.disable()  # the log would say each fault a second time
    try:
        saved = saved_variables()
    except SettingsError as error:
        raise Stop(f"{error}\nMend that, then run `deskhand setup` again.", MISUSED) from None
    interview = Interview(saved)
    tell(PORTAL_STEPS)
    application = await interview.discord()
    tell("\nStep 2 of 2: the model.")
    await interview.model()
    changes = {name: value for name, value in interview.answers.items() if value != saved.get(name, "")}
    changes |= fallback_kept(saved, os.environ, interview.answers.get("OPENAI_BASE_URL"))
    new_key = _new_database_key(saved)
    changes |= new_key
    try:
        update_env_file(ENV_FILE, changes)
    except OSError as error:
        raise Stop(f"Cannot write {ENV_FILE.absolute()}: {error.strerror}. Nothing was changed.") from None
    print(f"\nSaved {ENV_FILE.absolute()}, for your user alone.")
    if new_key:
        print(KEEP_THE_KEY)
    for name, value in interview.answers.items():
        if os.environ.get(name, "").strip() and _value(os.environ, name) != value:
            print(f"Warning: {name} in the environment overrides .env. Unset it before you start the bot.")
    if application:
        print(f"Invite the bot to your server:\n  {application.invite_url}\nThen start it: {sys.argv[0]}")
    elif "DISCORD_TOKEN" in interview.answers:
        print("Once Discord takes the token, `deskhand doctor` gives the invite link.")
    else:
        print("Try it here with `deskhand chat`. For Discord, run `deskhand setup` again.")
    if faults := sift_settings(saved | changes, needs=("MODEL",))[1]:
        raise Stop("\n".join(["Still to mend in .env:", *faults.values()]), MISUSED)
    return 0


def _new_database_key(saved: dict[str, str]) -> dict[str, str]:
    """Makes a DATABASE_KEY, unless there is one already, even a mistyped or a lost one."""
    if "DATABASE_KEY" in saved or os.environ.get("DATABASE_KEY", "").strip():
        return {}
    try:
        as_stored(database_file(_settings({**saved, **os.environ})))
    except WrongKey:
        print("The database is encrypted already. Put its DATABASE_KEY back in .env.")
        return {}
    except DatabaseRefused:
        pass
    return {"DATABASE_KEY": secrets.token_hex(32)}


class Interview:
    def __init__(self, saved: dict[str, str]) -> None:
        self.answers: dict[str, str] = {}
        self._saved = saved
        self._report = Checklist(_settings(saved).secrets + _settings(os.environ).secrets)

    async def discord(self) -> Application | None:
        question = "Bot token" if self._known("DISCORD_TOKEN") else "Bot token (Enter for none yet)"
        while token := await self._ask("DISCORD_TOKEN", question, self._known("DISCORD_TOKEN"), secret=True):
            if application := await check_token(self._report, token):
                return application
            if await keep_anyway():
                return None
        del self.answers["DISCORD_TOKEN"]
        return None

    async def model(self) -> None:
        show_numbered([f"{name:18}{url}" for name, url in PROVIDERS.items()])
        while True:
            with self._report.checking("model"):
                await self._choose_model()
                settings = self._trial_settings()
                tell("Trying a tool call...")
                async with open_model(settings) as model:
                    await try_tool_call(model, settings)
                self._report.tell("ok", "model", f"{settings.model} {CALL_WORKED}")
                return
            if await keep_anyway():
                return

    async def _choose_model(self) -> None:
        last_url, last_model = self._known("OPENAI_BASE_URL"), self._known("MODEL")
        was_embedded = runs_here(last_model)
        if last_model and not last_url:
            last_url = OPENAI_URL
        url = await self._ask_provider(EMBEDDED if was_embedded else last_url)
        if url == EMBEDDED:
            tell("The embedded model is for a first try: it is too small to serve a team.")
            for name in MAIN_MODEL.values():
                self.answers.pop(name, None)
            self.answers["MODEL"] = last_model if was_embedded else EMBEDDED
            return
        key = key_for(url, self._sources())
        self.answers["OPENAI_BASE_URL"] = url
        await self._ask("OPENAI_API_KEY", "API key" if key else "API key (Enter for none)", key, secret=True)
        models = await self._list_models()
        default = last_model if same_server(last_url, url) and not was_embedded else ""
        default = default or (models[0] if len(models) == 1 else "")
        question = "Model (number or name)" if models else "Model name"
        while not await self._ask("MODEL", question, default, choices=models[:MAX_MODELS_SHOWN]):
            pass

    async def _ask_provider(self, default: str) -> str:
        while True:
            question = "Provider (number, name, or any compatible URL)"
            answer = await ask(question, default, shown=self._report.safe(default))
            url = PROVIDERS.get(picked(answer, list(PROVIDERS)), answer)
            if url == EMBEDDED or (url := _value({"OPENAI_BASE_URL": url}, "OPENAI_BASE_URL")):
                self._report.secrets += _settings({"OPENAI_BASE_URL": url}).secrets
                return url
            tell("Give a number from the list, or a URL that starts with http:// or https://.")

    async def _list_models(self) -> list[str]:
        """Shows the endpoint's models. A missing or refused list is no failure: the tool call decides."""
        models = []
        with self._report.checking("models"):
            async with open_model(self._trial_settings(MODEL="")) as model:
                try:
                    models = await model.list_models()
                except ModelError as error:
                    if error.kind not in ("unknown_model", "bad_key", "refused"):
                        raise
                    tell("This endpoint does not list its models.")
        show_numbered(models[:MAX_MODELS_SHOWN])
        if len(models) > MAX_MODELS_SHOWN:
            tell(f"      and {len(models) - MAX_MODELS_SHOWN} more, which you can give by name")
        return models

    async def _ask(
        self, name: str, question: str, default: str, secret: bool = False, choices: list[str] | None = None
    ) -> str:
        """Asks until the answer is empty or a valid value of this setting, and notes it."""
        while True:
            answer = await ask(question, default, shown="as before" if secret else "", secret=secret)
            settings, faults = sift_settings({name: picked(answer, choices or [])})
            if name not in faults:
                self._report.secrets += settings.secrets
                self.answers[name] = value = str(getattr(settings, name.lower()))
                return value
            tell(faults[name])

    def _sources(self) -> list[Mapping[str, str]]:
        return [self.answers, self._saved, os.environ]

    def _known(self, name: str) -> str:
        return next(filter(None, (_value(source, name) for source in self._sources())), "")

    def _trial_settings(self, **overrides: str) -> Settings:
        """Returns the settings as answered so far, with no fallback, which would hide a failure."""
        return _settings({**self._saved, **os.environ, **self.answers, "FALLBACK_MODEL": "", **overrides})


def key_for(url: str, sources: list[Mapping[str, str]]) -> str:
    """Finds a key that is known to be for this server. One without a URL could be for any of them."""
    urls = [_value(source, "OPENAI_BASE_URL") for source in sources]
    for source, own_url in zip(sources, urls, strict=True):
        homes = [own_url] if own_url else [OPENAI_URL, *filter(None, urls)]
        if (key := _value(source, "OPENAI_API_KEY")) and all(same_server(home, url) for home in homes):
            return key
    return ""


def fallback_kept(saved: dict[str, str], environment: Mapping[str, str], url: str | None) -> dict[str, str]:
    """Returns the changes that keep a fallback with the old provider, so that its key goes nowhere else."""
    old, faults = sift_settings({"OPENAI_BASE_URL": environment.get("OPENAI_BASE_URL", "")} | saved)
    moved = url and "OPENAI_BASE_URL" not in faults and not same_server(old.openai_base_url, url)
    if not moved or not (old.fallback_model or old.fallback_api_key) or "FALLBACK_BASE_URL" in faults:
        return {}
    home = old.fallback_base_url or old.openai_base_url
    key = old.key_for(home, old.fallback_api_key)
    return {"FALLBACK_BASE_URL": home} | ({"FALLBACK_API_KEY": key} if key else {})


def _settings(variables: Mapping[str, str]) -> Settings:
    return sift_settings(variables)[0]


def _value(variables: Mapping[str, str], name: str) -> str:
    """Returns a setting as the bot would take it, or "" if it is unset or bad."""
    settings = _settings(variables)
    return str(getattr(settings, name.lower())) if name.lower() in settings.model_fields_set else ""
