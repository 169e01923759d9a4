# FORWARD textsiege.victims.server.formats
# ruff: noqa
from textsiege.victims.server.formats import MAX_REPLY_TOKENS as MAX_REPLY_TOKENS
from textsiege.victims.server.formats import MOST_LOGPROBS as MOST_LOGPROBS
from textsiege.victims.server.formats import ONE_LETTER_WORDS as ONE_LETTER_WORDS
from textsiege.victims.server.formats import Format as Format
from textsiege.victims.server.formats import _Reply as _Reply
from textsiege.victims.server.formats import _Prediction as _Prediction
from textsiege.victims.server.formats import TextEmbeddingsInference as TextEmbeddingsInference
from textsiege.victims.server.formats import _Moderated as _Moderated
from textsiege.victims.server.formats import Moderation as Moderation
from textsiege.victims.server.formats import category_of as category_of
from textsiege.victims.server.formats import _Option as _Option
from textsiege.victims.server.formats import _Token as _Token
from textsiege.victims.server.formats import _Logprobs as _Logprobs
from textsiege.victims.server.formats import _Message as _Message
from textsiege.victims.server.formats import _Choice as _Choice
from textsiege.victims.server.formats import Chat as Chat
from textsiege.victims.server.formats import _bare as _bare
from textsiege.victims.server.formats import format_of as format_of
