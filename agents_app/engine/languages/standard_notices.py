"""Every fixed text that Zolva itself may send to a customer, by the notice's name and the language.

The English is the original. The others are MODEL-TRANSLATED, and no native speaker has reviewed them.
To use other words, set `messages` on the agent or the channel.
"""

STANDARD_NOTICES: dict[str, dict[str, str]] = {
    # An agent's notices
    "handover": {
        "en": "I can't help with this myself, so I've passed it to a colleague who will follow up.",
        "es": "No puedo ayudarle con esto, así que lo he pasado a una persona del equipo, que le atenderá.",
        "pt": "Não consigo ajudar com isso, por isso encaminhei o caso a um colega, que entrará em contato.",
        "fr": "Je ne peux pas vous aider sur ce point. Je l'ai transmis à un collègue, qui vous répondra.",
        "de": "Dabei kann ich selbst nicht helfen. Ich habe es an unser Team weitergegeben, das sich meldet.",
        "hi": "इसमें मदद करना मेरे लिए संभव नहीं है, इसलिए मैंने इसे एक सहकर्मी को भेज दिया है, जो आपसे संपर्क करेंगे।",
    },
    "blocked": {
        "en": "I can't help with that here. You can ask for a person at any time.",
        "es": "No puedo ayudarle con eso aquí. Puede pedir hablar con una persona en cualquier momento.",
        "pt": "Não posso ajudar com isso aqui. Você pode pedir para falar com uma pessoa a qualquer momento.",
        "fr": "Je ne peux pas vous aider ici sur ce point. Vous pouvez demander un conseiller à tout moment.",
        "de": "Dabei kann ich hier nicht helfen. Sie können jederzeit nach einem Mitarbeiter fragen.",
        "hi": "यहाँ इसमें मदद करना संभव नहीं है। आप कभी भी किसी व्यक्ति से बात करने के लिए कह सकते हैं।",
    },
    "with_human": {
        "en": "A colleague has your conversation and will reply here.",
        "es": "Una persona del equipo tiene su conversación y le responderá aquí.",
        "pt": "Um colega está com a sua conversa e responderá aqui.",
        "fr": "Un collègue a pris en charge votre conversation et vous répondra ici.",
        "de": "Jemand aus unserem Team hat Ihr Gespräch übernommen und antwortet Ihnen hier.",
        "hi": "आपकी बातचीत एक सहकर्मी के पास है और वे यहीं जवाब देंगे।",
    },
    "awaiting_approval": {
        "en": "A colleague needs to approve that first. I'll tell you once they have decided.",
        "es": "Una persona del equipo debe aprobarlo primero. Le avisaré cuando haya decidido.",
        "pt": "Um colega precisa aprovar isso primeiro. Avisarei assim que houver uma decisão.",
        "fr": "Un collègue doit d'abord l'approuver. Je vous préviendrai dès qu'il aura décidé.",
        "de": "Das muss erst jemand aus unserem Team freigeben. Ich teile Ihnen dann die Entscheidung mit.",
        "hi": "इसके लिए पहले एक सहकर्मी की मंज़ूरी ज़रूरी है। फ़ैसला होते ही आपको बता दिया जाएगा।",
    },
    "confirm": {
        "en": "Do you confirm this? Please answer yes or no.",
        "es": "¿Lo confirma? Responda sí o no.",
        "pt": "Você confirma? Responda sim ou não.",
        "fr": "Confirmez-vous ? Répondez par oui ou par non.",
        "de": "Bestätigen Sie das? Bitte antworten Sie mit Ja oder Nein.",
        "hi": "क्या आप इसकी पुष्टि करते हैं? कृपया हाँ या नहीं में जवाब दें।",
    },
    "already_done": {
        "en": "The same request was already made in this conversation. This would make it again.",
        "es": "Ya se hizo la misma solicitud en esta conversación. Con esto se haría de nuevo.",
        "pt": "O mesmo pedido já foi feito nesta conversa. Isto o faria de novo.",
        "fr": "La même demande a déjà été faite dans cette conversation. Elle serait faite à nouveau.",
        "de": "Derselbe Auftrag wurde in diesem Gespräch schon erteilt. Er würde noch einmal erteilt.",
        "hi": "यही अनुरोध इस बातचीत में पहले किया जा चुका है। इससे वह दोबारा किया जाएगा।",
    },
    "separate_request": {
        "en": "The request that you confirmed has been made. This is a separate one.",
        "es": "La solicitud que confirmó ya se ha hecho. Esta es otra distinta.",
        "pt": "O pedido que você confirmou foi feito. Este é outro pedido.",
        "fr": "La demande que vous avez confirmée a été faite. En voici une autre.",
        "de": "Der von Ihnen bestätigte Auftrag wurde erteilt. Dies ist ein weiterer.",
        "hi": "आपने जिस अनुरोध की पुष्टि की थी, वह कर दिया गया है। यह एक अलग अनुरोध है।",
    },
    "question_closed": {
        "en": "That question is no longer open, so this answer changed nothing.",
        "es": "Esa pregunta ya no está abierta, así que esta respuesta no ha cambiado nada.",
        "pt": "Essa pergunta não está mais aberta, por isso esta resposta não mudou nada.",
        "fr": "Cette question n'est plus ouverte. Cette réponse n'a donc rien changé.",
        "de": "Diese Frage ist nicht mehr offen. Ihre Antwort hat daher nichts geändert.",
        "hi": "वह सवाल अब खुला नहीं है, इसलिए इस जवाब से कुछ नहीं बदला।",
    },
    "label_yes": {
        "en": "Yes, confirm",
        "es": "Sí, confirmar",
        "pt": "Sim, confirmar",
        "fr": "Oui, confirmer",
        "de": "Ja, bestätigen",
        "hi": "हाँ, पुष्टि करें",
    },
    "label_no": {
        "en": "No, cancel",
        "es": "No, cancelar",
        "pt": "Não, cancelar",
        "fr": "Non, annuler",
        "de": "Nein, abbrechen",
        "hi": "नहीं, रद्द करें",
    },
    "label_continue": {
        "en": "Continue",
        "es": "Continuar",
        "pt": "Prosseguir",
        "fr": "Continuer",
        "de": "Weiter",
        "hi": "जारी रखें",
    },
    # Said only where the agent's own `ai_disclosure` is a map that lacks the language.
    "ai_disclosure": {
        "en": "You are talking to an AI assistant. You can ask for a person at any time.",
        "es": "Le atiende un asistente de IA. Puede pedir hablar con una persona en cualquier momento.",
        "pt": "Você está falando com um assistente de IA. Pode pedir uma pessoa a qualquer momento.",
        "fr": "Vous échangez avec un assistant IA. Vous pouvez demander un conseiller à tout moment.",
        "de": "Sie schreiben mit einem KI-Assistenten. Sie können jederzeit nach einem Mitarbeiter fragen.",
        "hi": "आप एक AI सहायक से बात कर रहे हैं। आप कभी भी किसी व्यक्ति से बात करने के लिए कह सकते हैं।",
    },
    # A channel's notices. STOP and START are the keywords themselves, and so are not translated.
    "attachment": {
        "en": "I got that, but I can only read text here. Please type your message, or ask for a person.",
        "es": "Lo he recibido, pero aquí solo puedo leer texto. Escriba su mensaje o pida una persona.",
        "pt": "Recebi, mas aqui só consigo ler texto. Escreva a sua mensagem ou peça uma pessoa.",
        "fr": "Bien reçu, mais je ne lis que du texte ici. Écrivez votre message ou demandez un conseiller.",
        "de": "Ich kann hier nur Text lesen. Bitte schreiben Sie mir oder fragen Sie nach einem Mitarbeiter.",
        "hi": "यह मिल गया, लेकिन यहाँ केवल लिखा हुआ संदेश पढ़ा जा सकता है। कृपया लिखें या किसी व्यक्ति से बात करने को कहें।",
    },
    "opted_out": {
        "en": "You will get no more reminders from us here. Send START to get them again.",
        "es": "No le enviaremos más recordatorios por aquí. Envíe START para volver a recibirlos.",
        "pt": "Você não receberá mais lembretes nossos por aqui. Envie START para voltar a recebê-los.",
        "fr": "Vous ne recevrez plus de rappels de notre part ici. Envoyez START pour les réactiver.",
        "de": "Sie erhalten hier keine Erinnerungen mehr von uns. Mit START erhalten Sie sie wieder.",
        "hi": "अब आपको यहाँ हमारे रिमाइंडर नहीं मिलेंगे। उन्हें फिर से पाने के लिए START भेजें।",
    },
    "opted_in": {
        "en": "You may get reminders from us here again. Send STOP to end them.",
        "es": "Puede volver a recibir nuestros recordatorios por aquí. Envíe STOP para cancelarlos.",
        "pt": "Você poderá voltar a receber os nossos lembretes por aqui. Envie STOP para cancelá-los.",
        "fr": "Vous pourrez de nouveau recevoir nos rappels ici. Envoyez STOP pour les arrêter.",
        "de": "Sie können hier wieder Erinnerungen von uns erhalten. Senden Sie STOP, um sie zu beenden.",
        "hi": "अब आपको यहाँ फिर से हमारे रिमाइंडर मिल सकते हैं। उन्हें बंद करने के लिए STOP भेजें।",
    },
}

#: How true and false are shown to a customer.
YES_OR_NO: dict[bool, dict[str, str]] = {
    True: {"en": "Yes", "es": "Sí", "pt": "Sim", "fr": "Oui", "de": "Ja", "hi": "हाँ"},
    False: {"en": "No", "es": "No", "pt": "Não", "fr": "Non", "de": "Nein", "hi": "नहीं"},
}
