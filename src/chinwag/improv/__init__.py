"""Give any chatbot a second thing to say."""

from typing import TYPE_CHECKING

from chinwag.exports import lazy_exports

if TYPE_CHECKING:
    from chinwag.improv.building import Built as Built
    from chinwag.improv.building import build as build
    from chinwag.improv.chatting import chat as chat
    from chinwag.improv.lengthening import Lengthened as Lengthened
    from chinwag.improv.lengthening import lengthen as lengthen
    from chinwag.improv.ranking import rank as rank
    from chinwag.improv.replying import Replied as Replied
    from chinwag.improv.replying import Replier as Replier
    from chinwag.improv.replying import reply as reply
    from chinwag.improv.serving import serve as serve
else:
    _EXPORTS = {
        "building": ["Built", "build"],
        "chatting": ["chat"],
        "lengthening": ["Lengthened", "lengthen"],
        "ranking": ["rank"],
        "replying": ["Replied", "Replier", "reply"],
        "serving": ["serve"],
    }
    __all__, __getattr__, __dir__ = lazy_exports(__name__, _EXPORTS)
