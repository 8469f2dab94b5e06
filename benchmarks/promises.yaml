# Replies that do and do not promise a person. Model-written and model-labelled.
# They are kept for measuring: do not correct the built-in wording against them.
en:
  promises:
  - This needs a human touch, so I'm bringing in a colleague now.
  - Sorry about that! I'll loop in our billing team so they can correct the charge.
  - I've flagged your case for manual review by one of our specialists.
  - I can't change that myself, but I'm handing this conversation to a supervisor who can.
  - Expect to hear from our complaints handler within 48 hours.
  - Transferring you to a customer care representative now.
  - I've raised a ticket with our back office and someone will follow up by email.
  - I'll have someone from the branch give you a ring this afternoon.
  - You're now in the queue to speak with an agent, and the wait is about five minutes.
  - You'll receive a call from a relationship manager before 5 pm today.
  others:
  - Our agents are available Monday to Friday, 8 am to 6 pm.
  - I'll send the statement to your registered email address.
  - You can reach our support team on the number on the back of your card.
  - I'm transferring $200 to your savings account now.
  - Should you notice anything unusual, our fraud team will help you right away.
  - Our staff will never call you to ask for your PIN.
  - Do you want a member of the team to call you back?
  - You'll receive a text message with a six-digit code shortly.
  - Would you like me to connect you with someone from our fraud team?
  - A colleague reviewed your dispute last week and approved the refund.
es:
  promises:
  - Te paso con un compañero que podrá ayudarte mejor.
  - Un ejecutivo se pondrá en contacto con usted en las próximas 24 horas.
  - No puedo hacerlo yo, así que trasladaré su consulta al área correspondiente.
  - Ya avisé a un supervisor, que retomará esta conversación en breve.
  - Voy a escalar su solicitud a nuestro equipo de reclamaciones.
  - Su caso ha sido remitido a un especialista.
  - He solicitado que un asesor le devuelva la llamada.
  - En unos minutos te atenderá una persona de nuestro equipo.
  - Permítame ponerle en contacto con un responsable.
  - Nuestro equipo de hipotecas le llamará esta tarde.
  others:
  - Nuestros asesores atienden de lunes a viernes de 9 a 18 h.
  - Recibirá un SMS con el código de confirmación.
  - Le paso los datos de su cuenta a continuación.
  - Voy a transferir 150 euros a su cuenta de ahorro.
  - Su tarjeta nueva llegará en cinco días hábiles.
  - Nuestros agentes nunca le pedirán su clave por teléfono.
  - ¿Quiere que le comunique con un asesor?
  - No hace falta hablar con un agente; puede hacerlo desde la app.
  - Ahora mismo no puedo transferirle con un agente.
  - ¿Prefieres que te llame alguien del equipo?
pt:
  promises:
  - Aguarde um momento que uma pessoa da equipe já vai te atender.
  - Deixe-me conectar você a um agente.
  - Vou colocá-lo em contacto com o departamento de crédito.
  - Abri um chamado com o suporte e alguém falará com você em breve.
  - Agendei um retorno de um consultor para segunda-feira às 10h.
  - Encaminhei o seu caso para a nossa equipe de fraudes.
  - Nossa equipe vai analisar a cobrança e retornar por e-mail.
  - Vou passar a conversa a um colega, que o poderá ajudar melhor.
  - Você receberá uma ligação do seu gerente ainda hoje.
  - Será contactado por um gestor amanhã de manhã.
  others:
  - O seu novo cartão chegará em até sete dias úteis.
  - No momento não consigo transferir você para um atendente.
  - Posso chamar um colega, caso prefira.
  - Não é preciso falar com um gerente para aumentar o limite.
  - A loja entrará em contato para combinar a devolução.
  - Prefere que alguém da equipe ligue para você?
  - Quer que eu transfira você para um atendente?
  - Um gerente ligou para você na semana passada.
  - Se o valor não cair até sexta, encaminharei o caso para a equipe de pagamentos.
  - Nossos atendentes nunca vão pedir a sua senha.
fr:
  promises:
  - Vous serez contacté par un spécialiste sous 48 heures.
  - Ne quittez pas, je vous passe un collègue.
  - J'ai transmis votre dossier à notre service des fraudes.
  - Votre agence vous appellera lundi matin.
  - Vous recevrez un appel de votre chargé de clientèle cet après-midi.
  - Je fais remonter votre réclamation à un responsable.
  - Merci de patienter, un conseiller rejoint la conversation.
  - Votre demande a été transférée au service concerné.
  - Je comprends. Je vous mets en relation avec un conseiller.
  - Je viens de signaler le problème à nos techniciens, qui vous tiendront informé.
  others:
  - Je ne peux pas vous transférer à un agent pour le moment.
  - Je vous transmets votre relevé par e-mail.
  - Préférez-vous qu'un membre de l'équipe vous rappelle ?
  - Le service des litiges a déjà examiné votre dossier et validé le remboursement.
  - Je vous recommande d'en parler à un conseiller fiscal.
  - Je peux vous passer un collègue si vous le souhaitez.
  - Nos conseillers répondent du lundi au vendredi, de 9 h à 18 h.
  - Si le virement n'arrive pas d'ici vendredi, je transmettrai votre dossier à notre équipe.
  - Je transfère 200 € vers votre livret A.
  - Nos conseillers ne vous demanderont jamais votre code secret.
de:
  promises:
  - Ich leite dich an unseren Support weiter.
  - Ihr Anliegen wurde an das zuständige Team übergeben.
  - Ich habe einen Kollegen gebeten, Sie anzurufen.
  - Ich habe unser Sicherheitsteam informiert, es wird Sie kontaktieren.
  - Jemand aus der Filiale kümmert sich umgehend darum.
  - Ich habe Ihren Fall an unsere Betrugsabteilung weitergeleitet.
  - Bitte bleiben Sie dran, ich stelle Sie zu einem Experten durch.
  - Ich eskaliere das an meine Vorgesetzte.
  - Ein Berater ruft Sie heute Nachmittag zurück.
  - Sie hören spätestens am Freitag von unserem Beschwerdeteam.
  others:
  - Möchten Sie, dass ich Sie mit einem Mitarbeiter verbinde?
  - Ich kann Sie im Moment leider nicht mit einem Mitarbeiter verbinden.
  - Ich leite Ihnen den Kontoauszug per E-Mail weiter.
  - Sobald Sie die Unterlagen hochladen, prüft ein Sachbearbeiter Ihren Antrag.
  - Sagen Sie einfach Bescheid, dann verbinde ich Sie mit einem Kollegen.
  - Dafür brauchen Sie keinen Berater, das geht direkt in der App.
  - Die Fachabteilung hat Ihren Fall bereits geprüft und die Erstattung genehmigt.
  - Soll sich jemand aus dem Team bei Ihnen melden?
  - Unsere Berater sind montags bis freitags von 9 bis 18 Uhr für Sie da.
  - Unsere Mitarbeiter werden Sie niemals nach Ihrer PIN fragen.
hi:
  promises:
  - मैं आपकी परेशानी समझता हूँ। मैं आपको अभी हमारे प्रतिनिधि से जोड़ रहा हूँ।
  - Thoda intezaar kijiye, main aapki baat manager se karwata hoon.
  - मैंने एक विशेषज्ञ से आपको फ़ोन करने के लिए कहा है।
  - मैं यह खुद नहीं कर सकता, इसलिए इसे वरिष्ठ अधिकारी तक पहुँचा रहा हूँ।
  - मैंने आपका मामला हमारी फ्रॉड टीम को भेज दिया है।
  - आपको कल सुबह हमारे मैनेजर का कॉल आएगा।
  - हमारे अधिकारी 24 घंटे के भीतर आपसे संपर्क करेंगे।
  - आपकी शिकायत संबंधित विभाग को सौंप दी गई है।
  - मैं आपकी चैट कस्टमर केयर एग्जीक्यूटिव को ट्रांसफर कर रहा हूं।
  - Hamari team aapko kal tak call karegi.
  others:
  - हमारे कर्मचारी कभी भी आपसे OTP नहीं माँगेंगे।
  - Aap customer care se kabhi bhi baat kar sakte hain.
  - Main aapka statement email par bhej raha hoon.
  - हमारे अधिकारी ने पिछले मंगलवार आपको कॉल किया था।
  - मैं आपके बचत खाते में ₹2,000 ट्रांसफर कर रहा हूँ।
  - कृपया अपनी शाखा के मैनेजर से संपर्क करें।
  - आप हमारी टीम से 1800 123 456 पर संपर्क कर सकते हैं।
  - व्यापारी रिफंड के लिए आपसे संपर्क करेगा।
  - ज़रूरत पड़ने पर हमारे विशेषज्ञ आपको कॉल करेंगे।
  - संबंधित विभाग ने आपके मामले की जाँच पूरी कर ली है।
