"""How a customer asks for a person in Spanish, Portuguese, French, German and Hindi.

A model wrote this wording, and no native speaker has checked it. It is matched against `text.words`, so it
has no capitals, accents or apostrophes.
"""

import re
from typing import NamedTuple


class _Wording(NamedTuple):
    #: A clause is searched only if it has one of these words. `{staff}` in a pattern stands for any of them.
    staff: str
    requests: tuple[str, ...]


_UN = r"(?:(?:un|una|el|la|su|tu|algun|alguna|otro|otra) )?(?:ser )?"
_UM = r"(?:(?:um|uma|o|a|algum|alguma|outro|outra|meu|minha) ){0,2}(?:ser )?"
_UNE = r"(?:(?:une?|le|la|mon|ma|votre) )?(?:vraie? |etre )?"
_EIN = r"(?:(?:eine[mnr]?|dem|der|de[nm]|ihre[mnr]|meine[mnr]) )?(?:echten? |richtigen? |menschlichen? )?"

_WORDING = {
    "es": _Wording(
        "persona humano humana agente asesor asesora operador operadora representante supervisor gerente "
        "encargado ejecutivo gestor empleado alguien",
        (
            rf"(?:hablar|comunicarme|contactar|chatear) (?:\w+ )?con {_UN}{{staff}}",
            r"(?:(?:pas|comunic|comuniqu|conect|transfier|deriv)[ae]n?me|pon(?:ga|gan)?me|"
            r"(?:pasar|comunicar|conectar|transferir|poner)me|"
            r"me (?:pas|comunic|comuniqu|conect|transfier|pon|pong)[ae][sn]?|"
            r"me (?:puede[sn]?|podria[sn]?) (?:pasar|comunicar|conectar|transferir|poner)) "
            rf"(?:por favor |en contacto |ya )?(?:con|a|al) {_UN}{{staff}}",
            r"(?:quiero|necesito|quisiera|prefiero) (?:un|una) "
            r"(?:ser )?(?:humano|agente|asesora?|operadora?|supervisor|persona (?:real|de verdad))",
            rf"que me (?:atienda|llame) {_UN}{{staff}}",
        ),
    ),
    "pt": _Wording(
        "pessoa humano atendente agente operador gerente supervisor consultor funcionario assistente alguem",
        (
            rf"(?:falar|conversar) (?:\w+ )?com {_UM}{{staff}}",
            r"(?:me (?:pass[ae]|transfer[ei]r?|transfira|passar|encaminh[ae]|conect[ae])|"
            r"(?:passe|transfira|passar) me) "
            rf"(?:para|pra|pro|a|com) {_UM}{{staff}}",
            r"(?:quero|preciso de|queria|prefiro|chama|chame) (?:uma? |o )?"
            r"(?:atendente|atendimento humano|humano|operador|supervisor|pessoa (?:real|de verdade))",
            rf"ser atendid[oa] por {_UM}{{staff}}",
        ),
    ),
    "fr": _Wording(
        "humain personne conseiller conseillere agent operateur responsable superviseur quelquun",
        (
            rf"(?:parler|discuter|echanger) (?:\w+ )?(?:a|au|avec) {_UNE}{{staff}}",
            rf"(?:passez moi|passe moi|me passer|joindre) {_UNE}{{staff}}",
            rf"(?:(?:mettez moi|me mettre|etre mise?) en (?:relation|contact)|transferez moi|me transferer) "
            rf"(?:avec|a|vers) {_UNE}{{staff}}",
            r"(?:veux|voudrais|souhaite) une? (?:vrai |etre )?(?:humain|conseiller|conseillere|agent|"
            r"vraie personne)",
        ),
    ),
    "de": _Wording(
        "mensch menschen mitarbeiter mitarbeiterin berater beraterin kundenberater person jemandem "
        "vorgesetzten "
        "kundenservice",
        (
            rf"(?:mit )?{_EIN}{{staff}} (?:sprechen|reden|chatten|telefonieren|verbinden|verbunden werden)",
            rf"(?:verbinden sie|verbinde|leiten sie|leite|stellen sie) mich (?:bitte )?(?:mit|an|zu) "
            rf"{_EIN}{{staff}}",
            r"(?:will|mochte|brauche) (?:bitte )?einen (?:echten )?(?:menschen|mitarbeiter|berater)",
        ),
    ),
    "hi": _Wording(
        "इंसान इन्सान व्यक्ति आदमी एजेंट अधिकारी प्रतिनिधि कर्मचारी मैनेजर प्रबंधक केयर स्टाफ किसी "
        "insaan insan aadmi agent manager care adhikari executive",
        (
            r"{staff} (?:से|के साथ) (?:मेरी )?बात (?:करन[ाीे]|कर सकत[ाीे]|करवा\S*|करा\S*|हो सकती|करूंग[ाी])",
            r"{staff} से (?:जोड(?:ो|ें|िए|िये)|जोड (?:दो|दें|दीजिए)|कनेक्ट (?:करो|करें|कीजिए|कर दो)|मिला(?:ओ|इए))",
            r"(?:इंसान|इन्सान|एजेंट|प्रतिनिधि|मैनेजर) (?:चाहिए|को बुला(?:ओ|इए))",
            r"{staff} se baat(?! (?:nahin?|mat)\b)",
            r"{staff} se (?:connect kar(?:o|do|iye| do)|jod(?:o|iye| do))",
        ),
    ),
}
LANGUAGES = tuple(_WORDING)

_REQUESTS = [
    (
        frozenset(wording.staff.split()),
        # Compiled on first use, since most workspaces never see most of these languages.
        "(?<![^ ])(?:{})(?![^ ])".format("|".join(wording.requests)).replace(
            "{staff}", f"(?:{'|'.join(wording.staff.split())})"
        ),
    )
    for wording in _WORDING.values()
]
_PLEASE = r"(?:por favor|porfa|sil vous plait|svp|bitte|कृपया|प्लीज)"
_ALONE = re.compile(
    rf"(?:{_PLEASE} )?(?:(?:un|una|um|uma|une|ein|einen) )?"
    r"(?:agente(?: humano)?|asesor|humano|operador|persona real|atendente|atendimento humano|"
    r"conseiller|humain|"
    rf"mitarbeiter|berater|mensch|एजेंट|इंसान|कस्टमर केयर)(?: {_PLEASE})?"
)
_NEGATION = re.compile(
    r"(?:^| )(?:no (?:quiero|necesito|hace falta)(?: que)?|nao (?:quero|preciso)(?: de)?|"
    r"(?:veux|souhaite) pas|pas besoin de|(?:mochte|will|muss) nicht|keine[mnr]?) ?$"
)
#: Directly before a request, these deny it: "no quiero un agente".
_NOT = re.compile(r"(?:^| )(?:no|nao) $")


def only_names_staff(message: str) -> bool:
    """Whether the whole message is like "Agente, por favor"."""
    return _ALONE.fullmatch(message) is not None


def ends_in_negation(before: str) -> bool:
    return _NEGATION.search(before) is not None


def is_request(clause: str) -> bool:
    its_words = clause.split()
    for staff, pattern in _REQUESTS:
        if staff.isdisjoint(its_words):
            continue
        for found in re.finditer(pattern, clause):
            before = clause[max(0, found.start() - 64) : found.start()]
            is_wish = found[0].startswith(("quiero", "necesito", "quero", "preciso"))
            if not ends_in_negation(before) and not (is_wish and _NOT.search(before)):
                return True
    return False
