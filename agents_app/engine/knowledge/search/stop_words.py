"""Lists of words: those that say little or nothing about a question's subject, and irregular forms.

The lists of stopwordsiso are too wide for search. They hold "interest", "open" and "cuenta" (account).
The lists here are model-written.
"""

_STOP_WORDS = {
    "en": """
        a about actually also am an and any anyone anything are aren as at be because been being both but by
        bye can cannot could couldn d did didn do does doesn doing don dont each either else for from goodbye
        had hadn has hasn have haven having he hello her here hers hey hi him his hmm how however i if im in
        into is isn it its itself ive just kindly let ll m may maybe me might mine must my myself no nor not
        of oh ok okay on onto or our ours please quite rather re really s shall she should shouldn so some
        someone something sorry such t than thank thanks that the their theirs them then there these they
        this those though to too um us ve very was wasn we were weren what whats when where whether which
        while who whom whose why will with would wouldn yeah yes yet you your yours yourself
    """,
    "es": """
        a adiós al algo algún alguna aquí buenas buenos como con cual cuales cuando cuánto de del donde e el
        ella ellos en era es esa ese eso esta están estas este esto estos estoy favor fue gracias ha han hay
        he hola la las le les lo los me mi mis muy ni no nos nuestra nuestro o para pero por porque puede
        puedo que quien se ser si son soy su sus también te tengo tiene tu tus u un una unas unos usted y ya
        yo
    """,
    "pt": """
        a ao aos aqui as com como da das de do dos e ela ele eles em essa esse esta este estou eu favor foi
        há isso isto já lhe mas me meu meus minha minhas muito na não nas no nos nossa nosso o obrigada
        obrigado oi olá onde os ou para pela pelo pode por porque posso pra quais qual quando quanto que quem
        são se ser seu seus sim sou sua suas também tchau tem tenho um uma você
    """,
    "fr": """
        a ai au aussi aux avec avez bonjour bonsoir c ça ce cela ces cet cette combien comment d dans de des
        donc du elle elles en est et être il ils j je l la le les leur lui m ma mais me merci mes moi mon n
        ne non nos notre nous on ont ou oui par pas peut peux plaît pour pourquoi puis qu quand que quel
        quelle quelles quels qui quoi s sa salut se ses si son sont suis sur svp t ta te très tu un une vos
        votre vous y
    """,
    "de": """
        aber als am an auch auf aus bei bin bitte da danke das dass dem den der des die diese dieser dieses
        du ein eine einem einen einer eines er es für gibt habe haben hallo hat ich ihnen ihr ihre ihrem
        ihren ihrer im in ist ja kann können man mein meine meinem meinen meiner mich mir mit muss nein nicht
        ob oder sehr sein sich sie sind so tschüss um und uns vom von wann war warum was welche welcher
        welches wenn wer werden wie wir wird wo zu zum zur
    """,
    "hi": """
        अपना अपनी अपने आप आपका आपकी आपके इस इसका इसके इसे उस उसके एक और कब कर करता करते करना करने करूँ करें कहाँ
        का कि कितना कितनी कितने किया किस की कुछ कृपया के कैसा कैसे को कोई कौन क्या क्यों गई गए गया जी जो तो था थी थे
        धन्यवाद नमस्ते नहीं ने पर भी मुझे में मेरा मेरी मेरे मैं मैंने यह या ये रहा रही रहे लिए लेकिन वह सकता सकती सकते
        से हम हाँ ही हुआ हुई हूँ है हैं हो होगा होता होती
    """,
    "hi-Latn": """
        aap aapka aapke aapki apna apne apni aur bhi dhanyavad gaya gaye gayi haan hai hain ho hoga hoon hua
        hum ji ka kab kahan kaise kar kare karein karna karu kaun ke ki kitna kitne kitni ko koi kripya kuch
        kya kyun liye main maine mein mera mere meri mujhe nahi nahin namaste par raha rahi sakta sakte se
        shukriya tha thi woh ye yeh
    """,
    # Each character of Chinese is read as a word.
    "zh": "的 了 吗 嗎 呢 吧 啊 我 你 您 他 她 它 们 們 是 在 和 这 這 那 什 么 麼 怎 哪 谢 謝 好",
}
#: For another language, the words of stopwordsiso up to this length. Short words are mostly grammar.
_SHORT = 4

#: Words that a question on any subject may have. They rank articles, but make none relevant.
_VAGUE_WORDS = {
    "en": """
        able afternoon again all already always ask bad best come evening ever explain find get give go good
        got great help know like look lot make many morning much near need never new next now off one out
        put question recommend right said say see show still sure take tell thing think time today tomorrow
        took try turn up use want way week well wonder work yesterday
    """,
    "es": "ayer ayuda bien días hacer hoy mañana mucho necesito noches quiero saber tal tardes tiempo",
    "pt": "ajuda amanhã bem boa bom dia fazer hoje noite ontem preciso quero saber tarde tempo tudo",
    "fr": "aide beaucoup besoin bien demain faire hier savoir temps va veux voudrais",
    "de": "abend brauche geht gestern gut heute hilfe machen möchte morgen tag viel wissen",
    "hi": "अच्छा आज कल चाहिए बताइए बहुत मदद",
    "hi-Latn": "aaj bahut batao chahiye kal madad",
}
#: Words that most of a bank's articles could have. They make one relevant only if the query has no others.
_BANK_WORDS = {
    "en": "account available bank card customer money offer provide",
    "es": "banco cliente cuenta dinero tarjeta",
    "pt": "banco cartão cliente conta dinheiro",
    "fr": "argent banque carte client compte",
    "de": "bank geld karte konto kunde",
    "hi": "कार्ड खाता ग्राहक पैसा बैंक",
    "hi-Latn": "khata paisa paise",
}

#: English forms that no stemmer relates. The first of each group stands for the others.
_IRREGULAR = """
    buy bought, child children, choose chose chosen, day daily, die death dead deceased,
    forget forgot forgotten, freeze froze frozen, hide hid hidden, hold held, keep kept, lend lent,
    lose lost loss, overdraft overdraw overdrawn overdrew, pay paid, repay repaid, sell sold, send sent,
    spend spent, steal stole stolen, withdraw withdrew withdrawn withdrawal withdrawals, write wrote written
"""
IRREGULAR_FORMS = {form: forms[0] for forms in map(str.split, _IRREGULAR.split(",")) for form in forms[1:]}


def stop_words(language: str) -> list[str]:
    """`language` is a `written_form`."""
    if language in _STOP_WORDS:
        return _STOP_WORDS[language].split()
    import stopwordsiso  # It reads every language's list as it is imported.

    return [word for word in stopwordsiso.stopwords(language) if len(word) <= _SHORT]


def vague_words(language: str) -> list[str]:
    return _VAGUE_WORDS.get(language, "").split()


def bank_words(language: str) -> list[str]:
    return _BANK_WORDS.get(language, "").split()
