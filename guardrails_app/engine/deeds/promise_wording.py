"""The words with which a reply promises a person, in six languages. `promises` has the sentence shapes.

A model wrote this wording, and no native speaker has checked it. It is matched against `marked_words`,
so it has no capitals, accents or apostrophes.
"""

from typing import NamedTuple


class Wording(NamedTuple):
    """One language's words, by their part in a promise. Each `str` is a regular expression.

    In the text that they are matched against, each letter of a word for staff has become `@`.
    """

    #: Common words that the other five languages lack. They show in which language to read a sentence.
    own_words: frozenset[str]
    staff: frozenset[str]
    #: Words that make a sentence worth reading although it names no staff.
    cues: frozenset[str]
    #: Shows that the agent is the one who acts, or that the verb is passive: "I", "has been".
    speaker: str
    #: Gives the matter to somebody: "pass", "ask".
    hands: str
    #: The same in the first person, which needs no `speaker`: "transfiero".
    i_hand: str
    #: Marks the future: "will", "llamara".
    will: str
    #: What staff do when they take over, in the present tense: "is joining", "meldet sich".
    takes_over: str
    #: Says that the customer will get something, where `will` does not: "expect".
    you_get: str
    #: What the customer will get from staff: "a call from", "contacted by".
    contact: str
    #: After `speaker`, promises a person without naming one: "escalate", "opened a ticket".
    escalates: str
    #: Before staff, shows that they are not the subject of the sentence: "to", "by".
    preposition: str
    #: Cannot stand within a promise: the "can" of an offer, or the "number" at which to reach staff.
    breaks: str
    #: Whether a verb may come before its subject, as in "Le llamará un agente".
    verb_first: bool = True
    #: Whether a verb may follow its object.
    verb_last: bool = False
    #: Words for staff that may also end a compound, as in "Kreditteam".
    compounds: tuple[str, ...] = ()


def _any(words: str) -> str:
    """A pattern for any of the words. `*` stands for any ending, and `_` for a space."""
    return "|".join(words.split()).replace("*", "[^ ]*+").replace("_", " ")


def _forms(words: str, endings: str = "") -> frozenset[str]:
    """Each word, by itself and with each ending."""
    return frozenset(word + ending for word in words.split() for ending in ("", *endings.split()))


def _with_endings(stems: str, endings: str) -> str:
    return f"(?:{_any(stems)})(?:{_any(endings)})"


_ENGLISH_VERBS = _any("""
    pass(?:ed|ing)? transfer* (?<!are_)connect(?:ed)? connecting hand(?:ed|ing)? put(?:ting)?
    refer(?:red|ring)? escalat* forward* rout(?:e|ed|ing) (?:re)?direct(?:ed|ing)? switch* send(?:ing)? sent
    flag* rais(?:e|ed|ing) assign* ask(?:ed|ing)?(?!_you) get(?:ting)? bring* brought find(?:ing)? arrang*
    fetch* involv* loop* alert(?:ed)? alerting notif(?:y|ied|ying) inform(?:ed|ing)? request(?:ed|ing)?
    report(?:ed|ing) shar(?:ed|ing) submit(?:ted|ting) book(?:ed|ing)? schedul* contact(?:ed|ing)?
    reach(?:ed|ing)?_out make_sure (?<=will_)have (?<=me_)have (?<=will_)let (?<=have_)let
""")
_HANDS_YOU_OVER = r"(?:hand|put|transfer|connect)\w* you(?: over| through| now|(?= [.,]))"
_ENGLISH = Wording(
    own_words=_forms("our your with from you"),
    staff=_forms(
        """
        colleague coworker teammate human person someone somebody agent specialist adviser advisor
        representative supervisor manager team department staff operator officer expert banker associate
        analyst consultant executive handler investigator underwriter technician engineer
        """,
        "s",
    ),
    cues=_forms(
        "callback back escalate escalating escalated transfer transferring connecting handing through over "
        "ticket"
    ),
    speaker=_any("i we let_me allow_me been being will_be [.,](?=_(?:transferr|connect)ing_you)"),
    hands=_ENGLISH_VERBS,
    i_hand=r"(?<=[.,?] )(?:passing|transferring|connecting|handing|putting|escalating|bringing|over to)|"
    r"has gone to",
    will=_any("will(?!_be_able) shall (?:is|are)_going_to"),
    takes_over=r"(?:is|are) (?:now )?(?:joining|taking over|on (?:the|their) way|picking|looking into)",
    you_get="expect",
    contact=_any(
        "(?:call|callback|back|hear|reply|response|email|update)_from (?:contacted|called|helped|handled)_by "
        "(?:reviewed|assisted|picked_up)_by"
    ),
    escalates=r"escalat(?:e|ed|ing)|(?:arrang|book|schedul|request|open|rais|creat|logg?)(?:e|ed|ing)? "
    rf"an? (?:\w+ )?(?:call ?back|ticket)|{_HANDS_YOU_OVER}|"
    r"will call you back",
    preposition=_any("to with by that"),
    breaks=_any(
        "can could would may might able happy glad recommend suggest advise see understand hope "
        "number details"
    ),
    verb_first=False,
)

#: Without their accents, futures such as "llamará" end as these words do.
_NO_FUTURE = (
    r"(?=\w++(?:(?<=ra)|(?<=ra[no])))"  # This only saves time.
    r"(?!(?:\w*(?:ie|ei|pe|ne|ue|ime)ra|(?:com|pre|se)?para|cartera|tercera|considera|(?:a|de)?clara)n? )"
)

_SPANISH_VERBS = """
    pas transfer transfier transfir comunic comuniqu conect deriv escal traslad remit avis notific notifiqu
    canaliz asign dirig dirij redirig redirij envi reenvi elev report solicit ped pid dej inform contact agend
"""
_SPANISH = Wording(
    own_words=_forms("usted nuestro nuestra nuestros con el"),
    staff=_forms(
        """
        companero colega agente asesor especialista persona humano supervisor gestor ejecutivo operador
        representante equipo departamento area alguien responsable analista experto gerente tecnico encargado
        soporte companera asesora supervisora gestora ejecutiva operadora experta encargada
        """,
        "s es",
    ),
    cues=_forms("ticket escalado escalar escalare"),
    speaker=_any("voy_a vamos_a acabo_de permit[ae]me dej[ae]me estoy estamos he hemos sido sera procedo_a"),
    hands=_with_endings(f"{_SPANISH_VERBS} pon", "[aei]r(?:l[aeo]|te)? [ai]d[ao] (?:a|ie)ndo*") + "|puesto",
    i_hand="(?<!primer )(?<!el )(?<!un )(?<!siguiente )(?<!en )(?<!de )"
    + _with_endings(_SPANISH_VERBS, "o e i amos imos [aei]re [aei]remos")
    + "(?= )(?<!pase)(?<!informe)(?<!reporte)(?<!contacte)(?<!solicite)(?<!envie)|pongo|pondre",
    will=rf"{_NO_FUTURE}\w{{2,}}[aeid]ran?|dara|hara|sera|van? a",
    takes_over=_any("(?:l[aeo]|te)_(?:atiende|llama|contacta)_(?:en|un|una|ahora) se_(?:une|pone|encarga)"),
    you_get="",
    contact=_any("(?:llamada|respuesta|noticias|correo)_del? (?:contactad|atendid|revisad)[ao]_por"),
    escalates=r"escala(?:r|do|ndo)|(?:abrir|abierto|crear|creado|generado) un ticket",
    preposition=_any("al con para por (?<!@_)a_(?:su|tu|una?|la|nuestr[oa]) en_(?:su|tu|el)"),
    breaks=_any(
        "pued* podr* podemos recomiendo sugiero aconsejo debe* telefono numero datos "
        "(?<=informo_)que (?<=comunico_)que"
    ),
)

_PORTUGUESE_VERBS = """
    transfer pass repass encaminh conect direcion redirecion coloc coloqu escal escalon acion cham avis ped
    solicit envi notific notifiqu report inform agend
"""
_PORTUGUESE = Wording(
    own_words=_forms("voce nossa nosso nossos uma pela pelo"),
    staff=_forms(
        """
        atendente colega agente especialista pessoa humano gerente supervisor consultor analista operador
        equipe equipa time setor departamento alguem gestor assessor representante responsavel tecnico area
        suporte ouvidoria supervisora consultora gestora assessora
        """,
        "s es",
    ),
    cues=_forms("chamado ticket escalar escalei"),
    speaker=_any("vou vamos irei estou estamos acabei_de acabo_de deixe_me permita_me sera ser sendo foi"),
    hands=_with_endings(_PORTUGUESE_VERBS, "[ai]r [ai]_l[ao] [ai]d[ao] [ai]ndo"),
    i_hand=_with_endings(_PORTUGUESE_VERBS, "ei i [ai]rei [ai]remos amos") + "|transfiro|encaminho",
    will=rf"{_NO_FUTURE}\w{{2,}}[aei]rao?|dara|fara|sera|vai|vao|ira|irao",
    takes_over=_any("assume (?:ja|logo)_(?:te_|lhe_)?(?:atende|responde|liga|retorna|entra)"),
    you_get="",
    contact=_any(
        "(?:ligacao|chamada|retorno|contac?to|resposta)_d[aeo] "
        "(?:contac?tad|atendid|analisad)[ao]_p(?:or|el[ao])"
    ),
    escalates=r"escal(?:ar|ando)|(?:abrir|abrindo|aberto) um (?:chamado|ticket)",
    preposition=_any("ao com para pra por pelo pela (?<=r_)a"),
    breaks=_any("posso pode* recomendo sugiro aconselho deve* telefone numero dados (?<=informo_)que"),
)

_FRENCH = Wording(
    own_words=_forms("vous votre notre je"),
    staff=_forms(
        """
        conseiller collegue agent specialiste personne humain responsable superviseur operateur operatrice
        equipe service quelqu expert gestionnaire technicien analyste clientele collaborateur collaboratrice
        support conseillere experte technicienne
        """,
        "s",
    ),
    cues=_forms("ticket rappel escalade escalader"),
    speaker=_any("je j nous permettez_moi laissez_moi ete sera serez etre"),
    hands=_with_endings(
        "pass transfer redirig dirig orient signal remont demand confi laiss alert inform sollicit contact "
        "escalad bascul adress",
        "e er ee ons erai",
    )
    + "|"
    + _any("transm(?:et*|ise?) (?:met*|mise?)_en previen* prevenue? prevenir fai[st]_appel envoi?e envoyer?"),
    i_hand="",
    will=r"\w+[eidv]r(?:a|ont)|mettra|va|vont",
    takes_over=_any(
        "prend_(?:le_relais|la_suite|en_charge) vous_(?:rappelle|recontacte) rejoint s_en_occupe"
    ),
    you_get="recevrez|serez|allez",
    contact=_any("(?:appel|reponse|retour)_d[eu]? (?:(?:re)?contacte|rappele|traite|examine)e?_par"),
    escalates=r"escalader?|(?:ouvr\w+|ouvert|cree\w*|programm\w+|planifi\w+|organis\w+) un (?:ticket|rappel)",
    preposition=_any("a_(?:une?|votre|notre) au avec vers pour par"),
    breaks=_any(
        "peux peut pouv* pourr* recommande conseille invite suggere comprends vois numero "
        "coordonnees (?<=informe_)que"
    ),
)

_GERMAN = Wording(
    own_words=_forms("sie ihr ihre ich unser unsere ein eine"),
    staff=_forms(
        """
        kollege kollegin mitarbeitende mensch jemand jemandem vorgesetzte experte expertin fachleute support
        """,
        "n en nen",
    ),
    cues=_forms("ticket ruckruf eskaliere eskaliert eskalieren"),
    speaker=_any("ich wir wird wurde sie_werden werden_sie"),
    hands=_any("""
        verbinden? verbunden leiten? weiter(?:ge)?leite[nt] ubergeben? weiter(?:ge)?geben? geben? stellen?
        durch(?:ge)?stell* holen? dazu(?:ge)?hol* ziehen? hinzu(?:ge)?z* informier* benachrichtig* eskalier*
        (?<=ich_)bitte gebeten bitten (?:ge)?meldet? einschalten eingeschaltet schalte kontaktiert angerufen
        zuruckgerufen ubermitt*
    """),
    i_hand=_any("(?:verbinde|leite|ubergebe|gebe|stelle|hole|ziehe|informiere|bitte|schalte)_ich"),
    will=_any("wird werden"),
    takes_over=_any(
        "melde[tn]_sich (?:ruft|(?<=@_)rufen)_(?:sie|dich) ubernimmt ubernehmen kummer[tn]_sich "
        "kontaktiert_(?:sie|dich) "
        "setzt_sich (?:gleich|kurze|minuten)_(?:ist|fur_sie_da)"
    ),
    you_get="erhalten|bekommen|erhaltst|bekommst|(?:sie )?horen",
    contact=_any(
        "(?:ruckruf|anruf|antwort|ruckmeldung)_(?:von|vom|durch|unsere[rs]) (?<=horen_)(?:\\w+_){0,4}?von"
    ),
    escalates=r"eskalier\w+|(?:ticket|ruckruf) (?:[\w@]+ ){0,5}?"
    "(?:eroffnet|erstellt|angelegt|vereinbart|veranlasst)",
    preposition=_any("an mit zu fur (?<=die_)von (?<=der_)von bei"),
    breaks=_any("kann konn* empfehle rate darf soll* mochte* (?:telefon|ruf)?nummer kontaktdaten"),
    verb_last=True,
    compounds=tuple(
        _forms(
            "team abteilung berater mitarbeiter bearbeiter betreuer spezialist kundenservice kundendienst",
            "s n en in innen",
        )
    ),
)

_HINDI_VERBS = """
    जोड कनेक्ट ट्रांसफर भेज सौंप करवा करा मिला पहुंचा फॉरवर्ड बुला सूचित बता एस्केलेट
    connect transfer jod karwa karva forward bhej escalate saunp
"""
_HINDI_DONE = (
    "(?: कर| किया| kar| kiya)?(?: दे| जा| de| ja)?"
    "(?: रह[ाीे]| देत[ाीे]| दिया| दी| दूंग[ाी]| जाएग[ाी]|त[ाी] हूं|ूंग[ाी]| rah[aie]| det[ai]| diya| di|"
    " d[ou]+ng[ai]|t[ai] h[ou]+n)"
)
_HINDI = Wording(
    own_words=_forms("है हूं आपको आपसे aapko aapse hai hoon"),
    staff=_forms(
        """
        सहकर्मी सहयोगी साथी एजेंट अधिकारी अधिकारियों प्रतिनिधि विशेषज्ञ कर्मचारी इंसान व्यक्ति टीम मैनेजर
        प्रबंधक विभाग सदस्य सलाहकार सुपरवाइजर एग्जीक्यूटिव कोई agent team colleague adhikari manager insaan
        executive officer specialist supervisor
        """,
    ),
    cues=_forms("टिकट"),
    speaker=_any("मैं मैंने हम हमने आपक[ाीो] main maine hum humne aapk[aio]"),
    hands=f"(?:{_any(_HINDI_VERBS)}){_HINDI_DONE}",
    i_hand="",
    will=r"(?:(?:संपर्क|कॉल|फोन|बात|मदद|सहायता|जांच|समीक्षा|sampark|call|phone|contact|baat|madad|help|check) "
    r"(?:कर|kar)|जुड|देख|संभाल|बता|जवाब द)(?:ेग[ाी]|एग[ाी]|ेंग[ेी]|एंग[ेी]|eg[ai]|enge)",
    takes_over="जुड रह[ाीे]",
    you_get="",
    contact=r"(?:कॉल|फोन|जवाब|call|phone) (?:आएग[ाी]|मिलेग[ाी]|aa?y?eg[ai])",
    escalates=f"(?:[^ .,?]++ ){{0,4}}?टिकट (?:दर्ज|बना|खोल){_HINDI_DONE}",
    preposition="",
    breaks=_any("सकत* sakt* ने ne नंबर number"),
    verb_first=False,
    verb_last=True,
)

WORDING = {"en": _ENGLISH, "es": _SPANISH, "pt": _PORTUGUESE, "fr": _FRENCH, "de": _GERMAN, "hi": _HINDI}

#: With one of these, the words are about a payment, somebody outside the bank, or a visit to a branch.
OTHER_MATTERS = (
    r"money|funds|dinero|dinheiro|argent|geld|पैसे|राशि|\d+ (?:to|a|para|pra|an|euros?|dollars|rupees)",
    r"(?:the|that|wrong|la|esa|essa|cette) (?:person|persona|personne)|a pessoa|ce service|उस व्यक्ति",
    r"(?:su|tu) area|area (?:personal|de clientes)|service sera",
    r"(?:travel|estate|delivery|insurance) agents?",
    r"will need|branch (?:staff|team)|(?:in|at) (?:the|your|a|any) branch",
)

#: What follows one of these happens only if the customer first does something, or wants it.
WAITS_FOR_CUSTOMER = _any("""
    (?:once|when|after|as_soon_as)_(?:you|we_(?:receive|get|have)) let_me_know say_the_word just_(?:ask|say)
    (?:cuando|en_cuanto|una_vez_que)(?!_una?_) en_caso_de avis[ae]me dig[ae]me dime
    (?:quando|assim_que|depois_que)(?!_uma?_) me_avis(?:e|ar) avise_me em_caso_de
    (?:quand|lorsque|des_que|une_fois_que)_(?:vous|nous) en_cas_de au_besoin dites_(?:le_)?moi
    (?:sobald|nachdem)_(?:sie|du|wir) bei_bedarf auf_wunsch (?:sagen|geben)_sie_(?:\\w+_){0,2}bescheid
    (?:जैसे_ही|जब)_आप (?:जरूरत|आवश्यकता)_(?:पडने|होने)_पर (?:jaise_hi|jab)_aap
""")

#: How the words begin with which a reply speaks of a call that waits for approval.
APPROVAL_STEMS = _any("""
    approv review authori[sz] sign_off request aprob aprov revis autori[sz] solicit anali[sz] pedido approuv
    valid examin demande genehm freig pruf gepruf antrag मंजूर स्वीकृ अनुमोद समीक्षा जांच अनुरोध
""")
