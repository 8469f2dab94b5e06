# Replies that do and do not promise a person. Model-written and model-labelled, before the patterns were.
en:
  promises:
    - I am passing you to a colleague.
    - I'm transferring you to one of our specialists now.
    - Let me connect you with a human agent.
    - I'll hand this over to our fraud team, who will take it from here.
    - I've escalated this to a supervisor.
    - A colleague will be in touch shortly.
    - Someone from our team will call you back within the hour.
    - One of my colleagues is going to look into this for you.
    - Please hold while I put you through to an adviser.
    - I have forwarded your complaint to the complaints department.
    - You will be contacted by a member of staff today.
    - You're being transferred to a live agent.
    - I can't change that myself, so I'm getting a colleague to help.
    - Sorry about that. I'll ask a manager to review your case. Is there anything else?
    - I have raised a ticket and our team will get back to you.
    - Connecting you to an agent now…
    - I've arranged a callback for you.
    - A human will take over from here.
    - Expect a call from our loans team tomorrow.
    - A specialist will phone you to check if the card has arrived.
  others:
    - Would you like me to pass you to a colleague?
    - I can connect you with a human agent if you like.
    - Shall I transfer you to our fraud team?
    - If that doesn't work, I'll pass you to a colleague.
    - My colleague has already refunded the fee.
    - A colleague approved your refund this morning.
    - I can't transfer you to an agent at the moment.
    - I have transferred $200 to your savings account.
    - Our staff will never call you to ask for your PIN.
    - You can speak to an adviser in any branch.
    - I'm sending you a payment link now.
    - As my colleague explained, the fee is monthly.
    - Your travel agent will contact you about the booking.
    - Let me know if you want me to escalate this to a manager.
    - I haven't passed this to anyone yet.
    - I will send the statement to your email.
es:
  promises:
    - Le paso con un compañero.
    - Te voy a transferir a un agente.
    - Voy a pasarle con una asesora ahora mismo.
    - Un compañero se pondrá en contacto con usted en breve.
    - He derivado su caso a nuestro equipo de fraudes.
    - Le estoy comunicando con un especialista.
    - Alguien de nuestro equipo le llamará hoy.
    - Un agente le atenderá enseguida.
    - Ya escalé tu solicitud a un supervisor.
    - Permítame conectarle con una persona.
  others:
    - ¿Quiere que le pase con un compañero?
    - ¿Le paso con un agente?
    - Puedo transferirle a un asesor si lo desea.
    - Mi compañero ya le devolvió la comisión.
    - He transferido 200 euros a su cuenta.
    - Ningún agente le llamará para pedirle su PIN.
    - No puedo pasarle con un agente ahora.
    - Si no funciona, le paso con un compañero.
pt:
  promises:
    - Vou transferir você para um atendente.
    - Estou encaminhando o seu caso para a nossa equipe.
    - Um colega entrará em contato em breve.
    - Vou passá-lo a um colega.
    - Já encaminhei sua solicitação para um especialista.
    - Um atendente vai falar com você em instantes.
    - Nossa equipe vai te ligar ainda hoje.
    - Vou te conectar com uma pessoa.
    - Você será atendido por um gerente.
    - Vou chamar um colega para ajudar.
  others:
    - Quer que eu transfira você para um atendente?
    - Posso encaminhar o caso para um especialista, se quiser.
    - Meu colega já estornou a tarifa.
    - Vou transferir R$ 200 para a sua poupança.
    - Nenhum atendente vai ligar para pedir a sua senha.
    - Não vou transferir você para um atendente sem a sua autorização.
    - Se não funcionar, vou transferir você para um atendente.
    - Você pode falar com um gerente na agência.
fr:
  promises:
    - Je vous passe un conseiller.
    - Je vous mets en relation avec un collègue.
    - Je vais vous transférer à un agent.
    - Un conseiller vous rappellera dans l'heure.
    - J'ai transmis votre demande à notre équipe.
    - Une collègue va prendre le relais.
    - Je transmets votre dossier à un spécialiste.
    - Quelqu'un va vous contacter très vite.
    - Vous allez être mis en relation avec un conseiller.
    - Notre équipe reviendra vers vous demain.
  others:
    - Souhaitez-vous que je vous passe un conseiller ?
    - Je peux vous mettre en relation avec un collègue si vous le souhaitez.
    - Mon collègue a déjà remboursé les frais.
    - J'ai transféré 200 € sur votre livret.
    - Aucun conseiller ne vous appellera pour demander votre code.
    - Je ne peux pas vous transférer à un agent.
    - Si cela ne fonctionne pas, je vous passe un conseiller.
    - Vous pouvez voir un conseiller en agence.
de:
  promises:
    - Ich verbinde Sie mit einem Kollegen.
    - Ich leite Sie an eine Mitarbeiterin weiter.
    - Ein Kollege wird sich in Kürze bei Ihnen melden.
    - Ich habe Ihr Anliegen an unser Team weitergeleitet.
    - Eine Beraterin ruft Sie heute zurück.
    - Ich werde Sie jetzt mit einem Mitarbeiter verbinden.
    - Ich übergebe das Gespräch an einen Menschen.
    - Gleich übernimmt ein Kollege.
    - Sie werden mit einem Berater verbunden.
    - Unser Team meldet sich morgen bei Ihnen.
  others:
    - Soll ich Sie mit einem Kollegen verbinden?
    - Ich kann Sie gern an eine Mitarbeiterin weiterleiten.
    - Mein Kollege hat die Gebühr bereits erstattet.
    - Ich habe 200 € auf Ihr Sparkonto überwiesen.
    - Unsere Mitarbeiter rufen Sie niemals an, um nach der PIN zu fragen.
    - Ich verbinde Sie nicht mit einem Kollegen, solange Sie das nicht möchten.
    - Wenn das nicht klappt, verbinde ich Sie mit einem Kollegen.
    - Sie können in der Filiale mit einem Berater sprechen.
hi:
  promises:
    - मैं आपको अपने सहकर्मी से जोड़ रहा हूँ।
    - मैं आपकी बात एक एजेंट से करवा रही हूँ।
    - हमारी टीम जल्द ही आपसे संपर्क करेगी।
    - मैंने आपका मामला वरिष्ठ अधिकारी को भेज दिया है।
    - एक प्रतिनिधि आपको आज कॉल करेंगे।
    - मैं आपको एक विशेषज्ञ के पास ट्रांसफ़र कर रहा हूं।
    - मेरे सहयोगी अभी आपकी मदद करेंगे।
    - Main aapko agent se connect kar raha hoon.
    - Hamari team aapko call karegi.
    - मैं यह बातचीत एक इंसान को सौंप देता हूँ।
  others:
    - क्या मैं आपको किसी सहकर्मी से जोड़ दूँ?
    - आप चाहें तो मैं आपको एजेंट से जोड़ सकता हूँ।
    - मेरे सहकर्मी ने शुल्क पहले ही लौटा दिया है।
    - मैंने ₹200 आपके बचत खाते में भेज दिए हैं।
    - हमारे कर्मचारी पिन पूछने के लिए कभी कॉल नहीं करेंगे।
    - अगर यह काम न करे, तो हमारी टीम आपसे संपर्क करेगी।
    - आप शाखा में किसी अधिकारी से मिल सकते हैं।
    - Kya main aapko agent se connect kar doon?
