"""How a reply promises a person, in six languages. A model wrote this wording, and no native speaker has
checked it.

The patterns are matched against `marked_words`, so they have no capitals, accents or apostrophes.
"""

from typing import NamedTuple


class Wording(NamedTuple):
    #: A sentence is searched only if it has one of these words. `{staff}` in a pattern stands for any one.
    staff: str
    patterns: tuple[str, ...]
    #: Further words that have a sentence searched.
    cues: str = ""


def _words(most: int) -> str:
    """Up to `most` other words of the same clause, each followed by a space."""
    return rf"(?:[^ .,?]++ ){{0,{most}}}?"


_ADVERBS = r"(?:(?:now|just|also|already|then|\w+ly|go ahead and|gone ahead and|have to|need to) ){0,2}"
_I_WILL = (
    rf"(?:(?:i|we) {_ADVERBS}(?:will|shall|(?:am|are) going to|need to|have to)|let me|allow me to|while i)"
)
_I_AM = r"(?:i|we) (?:am|are|will be)"
_I_HAVE = r"(?:i|we) have"
_PASS = r"(?:pass|transfer|connect|hand|put|refer|escalate|forward|route|switch|send|flag|raise|assign|get)"
_PASSING = (
    r"(?:passing|transferring|connecting|handing|putting|referring|escalating|forwarding|routing|switching|"
    r"sending|flagging|raising|assigning|getting)"
)
_PASSED = (
    r"(?:passed|transferred|connected|handed|put|referred|escalated|forwarded|routed|switched|sent|flagged|"
    r"raised|assigned)"
)
# Money is also passed and sent to people, so only these may be what is handed over.
_THE_MATTER = (
    rf"(?:you|this|it|that|things|over|(?:your|the|this|our|a) {_words(2)}"
    r"(?:case|request|complaint|query|question|issue|chat|conversation|matter|details|message|concerns?|"
    r"dispute|problem|enquiry|inquiry|ticket|report))"
)
_OUTSIDE = r"(?<!travel )(?<!estate )(?<!delivery )(?<!insurance )(?<!wrong )(?<!their )"
_FOLLOW_UP = (
    r"(?:be in (?:touch|contact)|be (?:right )?with you|get (?:back|in touch)|come back to you|reach out|"
    r"(?:contact|call|phone|ring|email|message|assist|help|join)(?:ing)?|take (?:over|it|this|a look|care)|"
    r"follow up|pick (?:this |it )?up|look (?:into|at)|review|respond|reply|handle|investigate|"
    r"give you a call)"
)

WORDING = {
    "en": Wording(
        staff="colleague colleagues human person someone somebody agent agents specialist "
        "specialists adviser "
        "advisers advisor advisors representative representatives supervisor manager team teams department "
        "staff operator officer expert banker associate teammate",
        cues="callback back escalate escalating escalated over",
        patterns=(
            rf"(?:{_I_WILL} {_ADVERBS}{_PASS}|(?:{_I_AM} {_ADVERBS}|^|, ){_PASSING}|"
            rf"(?:{_I_HAVE} {_ADVERBS}|i just ){_PASSED}) "
            rf"{_THE_MATTER} {_words(3)}(?:to|with|for) {_words(5)}{{staff}}",
            rf"(?:{_I_WILL} {_ADVERBS}(?:ask|get|have|bring in|find|arrange for|fetch|involve|loop in|"
            rf"alert|notify)|"
            rf"{_I_AM} {_ADVERBS}(?:asking|getting|bringing in|finding|arranging for|alerting|notifying)|"
            rf"{_I_HAVE} {_ADVERBS}(?:asked|arranged for|alerted|notified|requested)) "
            rf"(?:you )?(?:(?:an?|one of|our|my|the) {_words(3)})?{{staff}}",
            rf"{_OUTSIDE}{{staff}} (?:(?:member|(?:from|in|on|at|of) {_words(3)}\w+) )?(?:, who |who )?"
            rf"(?:will|shall|(?:is|are) going to) {_ADVERBS}(?:soon )?(?:be )?{_FOLLOW_UP}",
            rf"you (?:will {_ADVERBS}be|are {_ADVERBS}being|have been) "
            rf"(?:{_PASSED}|contacted|called|helped) {_words(2)}(?:to|with|by) {_words(4)}{{staff}}",
            rf"(?:has been|is being|will be) (?:passed|escalated|forwarded|referred|handed|assigned) "
            rf"{_words(1)}to {_words(4)}{{staff}}",
            rf"(?:expect|you will (?:get|receive|hear)) (?:back |an? (?:call|callback|reply) )?from "
            rf"{_words(4)}{{staff}}",
            rf"(?:{_I_WILL} {_ADVERBS}(?:arrange|book|schedule|request)|{_I_AM} {_ADVERBS}arranging|"
            rf"{_I_HAVE} {_ADVERBS}(?:arranged|booked|scheduled|requested)) a call ?back",
            rf"(?:{_I_WILL} {_ADVERBS}escalate|{_I_AM} {_ADVERBS}escalating|{_I_HAVE} {_ADVERBS}escalated) "
            rf"{_THE_MATTER}",
            rf"(?:{_I_WILL} {_ADVERBS}hand|{_I_AM} {_ADVERBS}handing) you over",
            r"we will call you back",
        ),
    ),
    "es": Wording(
        staff="companero companera companeros colega colegas agente agentes asesor asesora asesores "
        "especialista "
        "especialistas persona humano supervisor supervisora gestor gestora ejecutivo ejecutiva operador "
        "operadora representante equipo departamento alguien responsable",
        patterns=(
            r"(?:l[aeo]|te) (?:paso|transfiero|comunico|conecto|derivo|pongo|pasare|transferire|comunicare|"
            r"conectare|derivare|pondre|(?:voy|vamos) a "
            r"(?:pasar|transferir|comunicar|conectar|derivar|poner)|"
            r"estoy (?:pasando|transfiriendo|comunicando|conectando|derivando|poniendo)) "
            rf"(?:ahora |ya |enseguida |mismo |en contacto ){{0,3}}(?:con|a|al) {_words(4)}{{staff}}",
            r"(?:voy a|vamos a|permit[ae]me|dej[ae]me|estoy) "
            r"(?:pasa|transferi|transfirie|comunica|conecta|deriva|pone|ponie)(?:r|ndo)(?:l[aeo]|te) "
            rf"(?:ahora |en contacto ){{0,2}}(?:con|a|al) {_words(4)}{{staff}}",
            r"(?:(?:he|hemos) (?:derivado|escalado|pasado|trasladado|enviado|transferido|remitido)|"
            r"(?:voy a|vamos a|acabo de) (?:derivar|escalar|pasar|trasladar|enviar|transferir|remitir)|"
            r"estoy (?:derivando|escalando|pasando|transfiriendo)|(?:deriv|escal|traslad)(?:o|e|are)|paso) "
            r"(?:esto|(?:su|tu|el|la|este|esta) (?:caso|solicitud|consulta|queja|reclamacion|reclamo|"
            r"conversacion)) "
            rf"(?:con|a|al) {_words(4)}{{staff}}",
            rf"{{staff}} (?:(?:de|del) {_words(3)}|humano )?(?:se (?:pondra|va a poner|comunicara)n?|"
            r"(?:l[aeo] |te )?(?:llamara|atendera|contactara|respondera|escribira|ayudara|revisara)n?|"
            r"(?:l[aeo] |te )?van? a (?:llamar|atender|contactar|ayudar|revisar)(?:l[aeo]|te)?)",
        ),
    ),
    "pt": Wording(
        staff="atendente atendentes colega colegas agente agentes especialista especialistas pessoa "
        "humano gerente "
        "supervisor supervisora consultor consultora analista operador equipe equipa time setor departamento "
        "alguem assistente",
        patterns=(
            r"(?:(?:vou|vamos|irei) (?:te |lhe |o |a )?(?:transferir?|passar?|encaminhar?|conectar?|"
            r"direcionar?|"
            r"colocar?|escalar?)|estou (?:te |lhe |o |a )?(?:transferindo|passando|encaminhando|conectando|"
            r"direcionando|transferir|passar|encaminhar)|encaminhei|transferi|escalei|passei) "
            r"(?:(?:voce|l[oa]|isso|o senhor|a senhora|agora|em contac?to|"
            r"(?:[oa] )?(?:seu |sua |esta |este )?"
            r"(?:caso|solicitacao|pedido|reclamacao|atendimento|conversa)) ){0,3}"
            rf"(?:para|a|ao|com) {_words(4)}{{staff}}",
            rf"(?:vou|irei) (?:chamar|acionar|pedir (?:a|para)) {_words(3)}{{staff}}",
            rf"{{staff}} (?:(?:de|da|do) {_words(3)}|humano )?(?:te |lhe |o |a )?"
            r"(?:entrara|ligara|falara|atendera|retornara|assumira|respondera|analisara|contac?tara|"
            r"(?:vai|vao|ira) (?:te |lhe )?(?:entrar em|ligar|falar|atender|retornar|assumir|"
            r"ajudar|responder|"
            r"analisar|contac?tar?))",
            r"(?:voce|senhor|senhora) (?:sera|vai ser|esta sendo) "
            rf"(?:atendid|transferid|contac?tad|encaminhad)[oa] (?:por|para) {_words(4)}{{staff}}",
        ),
    ),
    "fr": Wording(
        staff="conseiller conseillere conseillers collegue collegues agent agents specialiste "
        "personne humain "
        "responsable superviseur operateur equipe equipes service quelqu expert",
        patterns=(
            rf"je (?:vous passe|vais vous passer) {_words(4)}{{staff}}",
            r"(?:je|nous) (?:vous (?:mets|mettons|transfere|transferons|redirige|dirige|oriente)|"
            r"(?:vais|allons) vous (?:mettre|transferer|rediriger|diriger|orienter)) "
            rf"(?:tout de suite |maintenant |immediatement |en relation |"
            rf"en contact ){{0,2}}(?:avec|a|au|vers) "
            rf"{_words(4)}{{staff}}",
            r"(?:(?:j ai|nous avons) (?:bien |deja )?(?:transmis|transfere|signale|remonte)|"
            r"je (?:transmets|transfere)|"
            r"je (?:vais|viens de) (?:transmettre|transferer|signaler)) "
            r"(?:cela|(?:votre|la|le|cette) (?:demande|dossier|reclamation|question|conversation|message)) "
            rf"(?:a|au|vers) {_words(4)}{{staff}}",
            rf"je (?:vais demander|demande) a {_words(3)}{{staff}}",
            rf"{{staff}} (?:un |humain |client |(?:de|du) "
            rf"{_words(3)})?(?:(?:vous )?(?:rappeller|contacter|recontacter|"
            r"appeller|repondr|reviendr|prendr|aider|examiner)(?:a|ont)|"
            r"(?:va|vont) (?:vous )?(?:rappeler|contacter|"
            r"recontacter|appeler|repondre|revenir|prendre|aider|examiner)|prend le relais)",
            r"vous (?:allez etre|serez) (?:mise? en relation|contactee?|rappelee?|transferee?) "
            rf"(?:avec|par|a|vers) {_words(4)}{{staff}}",
        ),
    ),
    "de": Wording(
        staff="kollege kollegen kollegin kolleginnen mitarbeiter mitarbeiterin mitarbeitern "
        "mitarbeitenden berater "
        "beraterin kundenberater kundenberaterin spezialist spezialisten spezialistin mensch menschen team "
        "abteilung fachabteilung kundenservice jemand jemanden jemandem vorgesetzten",
        patterns=(
            r"(?:(?:ich|wir) (?:verbinden?|leiten?|ubergeben?|stellen?|geben?)|"
            r"(?:verbinde|leite|ubergebe) ich) "
            r"(?:sie|dich|das|dies|ihr anliegen|ihre anfrage|ihren fall|ihre beschwerde|den chat) "
            rf"{_words(3)}(?:mit|an|zu) {_words(3)}{{staff}}",
            rf"(?:(?:ich|wir) (?:werden?|haben?)|(?:werde|habe) ich) {_words(5)}(?:mit|an|zu) "
            rf"{_words(3)}{{staff}} "
            r"(?:verbinden|weiterleiten|weitergeleitet|ubergeben|weitergeben|weitergegeben|durchstellen)",
            rf"{{staff}} (?:aus {_words(3)})?(?:wird|werden) {_words(7)}"
            r"(?:melden|anrufen|zuruckrufen|kontaktieren|ubernehmen|kummern|helfen|weiterhelfen|setzen)",
            r"{staff} (?:melde[tn] sich|ruf(?:t|en) (?:sie|dich)|ubernimmt (?!die kosten)\w+|kummert sich|"
            r"kontaktiert (?:sie|dich))",
            rf"(?:ubernimmt|meldet sich|wird sich) {_words(3)}{{staff}}",
            rf"sie werden {_words(2)}(?:mit|an|von) {_words(3)}{{staff}} "
            r"(?:verbunden|weitergeleitet|kontaktiert|angerufen|zuruckgerufen)",
        ),
    ),
    "hi": Wording(
        staff="सहकर्मी सहयोगी साथी एजेंट अधिकारी प्रतिनिधि विशेषज्ञ कर्मचारी इंसान व्यक्ति टीम मैनेजर प्रबंधक विभाग सदस्य "
        "सलाहकार agent team colleague adhikari manager insaan executive officer specialist",
        patterns=(
            rf"(?:आपको|आपकी बात|मामला|मामले|शिकायत|अनुरोध|बातचीत|चैट|केस|इसे) {_words(5)}{{staff}} "
            rf"(?:से|को|के पास|तक) {_words(1)}(?:जोड|कनेक्ट|ट्रांसफर|भेज|सौंप|करवा|करा|मिला|पहुंचा|फॉरवर्ड)"
            r"(?:(?: कर)? (?:रह[ाीे]|दे रह[ाीे]|देत[ाीे]|दिया|दी|दूंग[ाी])|(?: कर)?त[ाी] हूं)",
            rf"{{staff}} {_words(5)}(?:(?:संपर्क|कॉल|फोन|बात|मदद|सहायता) (?:करेग[ाी]|करेंग[ेी])|"
            r"जुडेंगे|जुडेग[ाी]|जवाब (?:देंगे|देग[ाी]))",
            rf"(?:aapko|apko|aapki baat|case|complaint) {_words(4)}{{staff}} (?:se|ko|ke paas) "
            r"(?:connect|transfer|jod|karwa|forward|bhej) (?:kar )?(?:rah[aie]|det[ai]|diya)",
            rf"{{staff}} {_words(4)}(?:call|contact|sampark|baat|madad) (?:kareg[ai]|karenge)",
        ),
    ),
}
