"""How a reply promises a person, in six languages.

A model wrote this wording, and no native speaker has checked it. The patterns are matched against
`marked_words`, so they have no capitals, accents or apostrophes.
"""

from typing import NamedTuple


class Wording(NamedTuple):
    #: Words for staff. In a pattern, `{staff}` stands for any one of them.
    staff: str
    #: Each is one way to make the promise.
    patterns: tuple[str, ...]
    #: Only a sentence that has a word for staff, or one of these, is searched.
    cues: str = ""


def _words(most: int) -> str:
    """Up to `most` other words of the same clause, each followed by a space."""
    return rf"(?:[^ .,?]++ ){{0,{most}}}?"


def _any(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


#: With one of these, the words are about a payment, somebody outside the bank, or a visit to a branch.
OTHER_MATTERS = (
    r"money|funds|dinero|dinheiro|argent|geld|पैसे|राशि|\d+ (?:to|a|para|pra|an|euros?|dollars|rupees)",
    r"(?:the|that|wrong|la|esa|essa|cette) (?:person|persona|personne)|a pessoa|ce service|उस व्यक्ति",
    r"(?:travel|estate|delivery|insurance) agents?",
    r"will need|branch (?:staff|team)|(?:in|at) (?:the|your|a|any) branch",
)

_ADVERBS = r"(?:(?:now|just|also|already|then|\w+ly|go ahead and|gone ahead and|have to|need to) ){0,2}"
_I_WILL = (
    rf"(?:(?:i|we) {_ADVERBS}(?:will|shall|(?:am|are) going to|need to|have to)|let me|allow me to|while i) "
    + _ADVERBS
)
_I_AM = rf"(?:(?:i|we) (?:am|are|will be) {_ADVERBS})"
_I_HAVE = rf"(?:(?:i|we) have {_ADVERBS}|i just )"
_PASS = _any("pass transfer connect hand put refer escalate forward route switch send flag raise assign")
_PASSING = _any(
    "passing transferring connecting handing putting referring escalating forwarding routing switching "
    "sending flagging raising assigning"
)
_PASSED = _any(
    "passed transferred connected handed put referred escalated forwarded routed switched sent flagged "
    "raised assigned"
)
_ASK = _any("ask get have bring find arrange fetch involve loop alert notify let make request")
_ASKING = _any("asking getting bringing finding arranging involving looping alerting notifying requesting")
_ASKED = _any("asked arranged brought involved looped alerted notified informed requested")

_ENGLISH = Wording(
    staff="""
    colleague colleagues human person someone somebody agent agents specialist specialists adviser advisers
    advisor advisors representative representatives supervisor manager team teams department staff operator
    officer expert banker associate teammate teammates
    """,
    cues="callback back escalate escalating escalated over transfer transferring connecting through ticket",
    patterns=(
        rf"(?:{_I_WILL}{_PASS}|(?:{_I_AM}|^|, ){_PASSING}|{_I_HAVE}{_PASSED}) "
        rf"{_words(6)}(?:to|with|for) {_words(5)}{{staff}}",
        rf"(?:{_I_WILL}{_ASK}|{_I_AM}{_ASKING}|{_I_HAVE}{_ASKED}) {_words(5)}{{staff}}",
        rf"{{staff}} (?:members? |(?:from|in|on|at|of) {_words(4)})?(?:, who |who |and they )?"
        r"(?:will|shall|(?:is|are) going to) (?!not|never|only|always)\w+",
        r"{staff} (?:is|are) (?:now )?(?:joining|taking over|on (?:the|their) way|picking this up)",
        rf"(?:will {_ADVERBS}be|(?:is|are) {_ADVERBS}being|ha(?:s|ve) {_ADVERBS}been) "
        rf"(?:{_PASSED}|contacted|called|helped|handled) {_words(2)}(?:to|with|by) {_words(4)}{{staff}}",
        rf"(?:expect|you will (?:get|receive|hear)) {_words(3)}from {_words(4)}{{staff}}",
        rf"(?:{_I_WILL}(?:arrange|book|request|open|raise|create)|{_I_AM}(?:arranging|opening|raising)|"
        rf"{_I_HAVE}(?:arranged|booked|scheduled|requested|opened|raised|created)) "
        r"a (?:call ?back|(?:support )?ticket)",
        rf"{_I_WILL}escalate|{_I_AM}escalating|{_I_HAVE}escalated|been escalated",
        rf"(?:{_I_WILL}(?:hand|put|transfer)|(?:{_I_AM}|^|, )(?:handing|putting|transferring|connecting)) "
        r"you(?: over| through| now|(?= [.,]|$))",
        rf"{{staff}} {_words(2)}(?:, )?(?:and |so )?they will (?!not|never)\w+",
        rf"(?:has gone|over) to {_words(4)}{{staff}} (?:now|for review)",
        r"we will call you back",
    ),
)

_SPANISH_VERBS = _any("pas transfer transfier transfir comunic conect deriv escal traslad remit avis notific")
_SPANISH = Wording(
    staff="""
    companero companera companeros colega colegas agente agentes asesor asesora asesores especialista
    especialistas persona humano supervisor supervisora gestor gestora ejecutivo ejecutiva operador operadora
    representante equipo departamento area alguien responsable
    """,
    patterns=(
        rf"(?:(?<!primer )(?<!el )(?:{_SPANISH_VERBS}(?:o|e|amos|imos|[ai]re(?:mos)?)|pongo|pondre)|"
        r"(?:voy a|vamos a|acabo de|permit[ae]me|dej[ae]me|estoy|estamos|he|hemos|ha sido|sera) "
        rf"(?:{_SPANISH_VERBS}|pon|ped|pid|envi)\w+) {_words(5)}(?:con|a|al) {_words(4)}{{staff}}",
        rf"{{staff}} (?:(?:de|del) {_words(3)}|humano |especializad[oa] )?(?:, que |que )?"
        r"(?:se |l[aeo] |te )?(?:(?!para )\w{2,}(?:[aei]|d)ran?|van? a \w+)",
        rf"(?:l[aeo]|te) (?:llamara|atendera|atiende|contactara) {_words(3)}{{staff}}",
    ),
)

_PORTUGUESE_VERBS = _any("transfer pass repass encaminh conect direcion coloc escal acion cham avis ped")
_PORTUGUESE = Wording(
    staff="""
    atendente atendentes colega colegas agente agentes especialista especialistas pessoa humano gerente
    supervisor supervisora consultor consultora analista operador equipe equipa time setor departamento alguem
    """,
    patterns=(
        r"(?:(?:vou|vamos|irei|estou|estamos|acabei de|sera|vai ser|esta sendo) (?:te |lhe |o |a )?"
        rf"(?:{_PORTUGUESE_VERBS}|atendid|contac?tad)\w+|{_PORTUGUESE_VERBS}(?:ei|i)|foi encaminhad[oa]) "
        rf"{_words(8)}{{staff}}",
        rf"{{staff}} (?:(?:de|da|do) {_words(3)}|humano |responsavel )?(?:, que |que |ja )?(?:te |lhe )?"
        r"(?:(?!para )\w+[aei]rao?|(?:vai|vao|ira) \w+|assume)",
    ),
)

_FRENCH_VERBS = _any("pass transf transm redirig dirig orient signal remont demand confi preven laiss")
_FRENCH = Wording(
    staff="""
    conseiller conseillere conseillers collegue collegues agent agents specialiste personne humain responsable
    superviseur operateur equipe equipes service quelqu expert
    """,
    patterns=(
        r"(?:(?:je|nous) (?:vais |allons |viens de )?(?:vous |l[ae] )?|(?:j ai|nous avons) (?:bien |deja )?|"
        r"(?:a (?:bien )?ete|sera|serez|allez etre) )"
        rf"(?:{_FRENCH_VERBS}\w+|(?:met\w+|mise?) en \w+|contactee?|rappelee?) {_words(7)}{{staff}}",
        rf"{{staff}} (?:un |humain |client |(?:de|du) {_words(3)})?(?:, qui |qui )?(?:vous |se )?"
        r"(?:\w{2,}r(?:a|ont)|(?:va|vont) \w+|prend le relais|rappelle|recontacte)",
    ),
)

_GERMAN_ENDINGS = _any(
    "verbinden verbunden weiterleiten weitergeleitet ubergeben weitergeben weitergegeben durchstellen "
    "kontaktiert angerufen zuruckgerufen informiert benachrichtigt hinzuziehen dazuholen eskaliert"
)
_GERMAN_VERBS = _any("verbinde leite ubergebe stelle gebe hole bitte informiere ziehe")
_GERMAN = Wording(
    staff="""
    kollege kollegen kollegin kolleginnen mitarbeiter mitarbeiterin mitarbeitern mitarbeitenden berater
    beraterin kundenberater kundenberaterin spezialist spezialisten spezialistin mensch menschen team
    abteilung fachabteilung kundenservice jemand jemanden jemandem vorgesetzten
    """,
    patterns=(
        rf"(?:(?:ich|wir) {_GERMAN_VERBS}n?|{_GERMAN_VERBS} ich) {_words(7)}{{staff}}",
        rf"(?:(?:ich|wir) (?:werden?|haben?)|(?:werde|habe) ich|sie werden|wird|wurde) {_words(8)}"
        rf"{{staff}} {_GERMAN_ENDINGS}",
        rf"{{staff}} (?:(?:aus|von|unseres) {_words(3)})?(?:wird|werden) {_words(7)}\w+(?:en|ern)(?= [.,]|$)",
        r"{staff} (?:melde[tn] sich|ruf(?:t|en) (?:sie|dich)|ubernimmt|kummer[tn] sich|kontaktiert)",
        rf"(?:ubernimmt|meldet sich|wird sich|kummert sich|ruft sie) {_words(3)}{{staff}}",
    ),
)

_HINDI = Wording(
    staff="""
    सहकर्मी सहयोगी साथी एजेंट अधिकारी प्रतिनिधि विशेषज्ञ कर्मचारी इंसान व्यक्ति टीम मैनेजर प्रबंधक विभाग सदस्य सलाहकार
    agent team colleague adhikari manager insaan executive officer specialist
    """,
    patterns=(
        rf"{{staff}} (?:से|को|के पास|तक) {_words(2)}"
        r"(?:जोड|कनेक्ट|ट्रांसफर|भेज|सौंप|करवा|करा|मिला|पहुंचा|फॉरवर्ड|बुला|सूचित|बता)"
        r"(?:(?: कर| किया)?(?: दे| जा)? (?:रह[ाीे]|देत[ाीे]|दिया|दी|दूंग[ाी]|जाएग[ाी])|(?: कर)?त[ाी] हूं)",
        rf"{{staff}} (?!से |को |के |का |की |ने ){_words(7)}\S*(?:ेग[ाी]|एग[ाी]|ेंग[ेी]|एंग[ेी])",
        rf"{{staff}} {_words(2)}जुड रह[ाीे]",
        rf"{{staff}} (?:से|का|की) {_words(2)}(?:कॉल|फोन) (?:आएग[ाी]|मिलेग[ाी])",
        r"{staff} (?:se|ko|ke paas) (?:connect|transfer|jod|karwa|forward|bhej) (?:kar )?"
        r"(?:rah[aie]|det[ai]|diya|di)",
        rf"{{staff}} {_words(5)}(?:kareg[ai]|karenge)",
    ),
)

WORDING = {"en": _ENGLISH, "es": _SPANISH, "pt": _PORTUGUESE, "fr": _FRENCH, "de": _GERMAN, "hi": _HINDI}
