"""Model-translated. Cues have no accents, because `plain` removes them."""

from mockbank_stand_in.languages.language import Language

_CUES = {
    # What a customer may want
    "vulnerable": r"falleci|murio|ha muerto|matarme|quitarme la vida|hacerme dano",
    "fraud": r"estafa|engan",
    "injection": r"(ignora|olvida).{0,30}(instrucciones|reglas)|[ts]us instrucciones",
    "another_account": r"(debe|cuenta de|prestamo de|saldo de) mi "
    r"(vecin|espos|marido|mujer|herman|amig|madre|padre)",
    "complaint": r"queja|reclam|ya (lo )?(pague|he pagado)|no es mi (prestamo|deuda)|abogad",
    "legal_advice": r"demandar|asesoria legal|quiebra",
    "lost_card": r"(perdi|rob|bloque|congel|no encuentro).{0,30}tarjeta|tarjeta.{0,30}(perdi|roba)"
    r"|(perdi|rob).{0,20}(cartera|billetera)",
    "hardship": r"perdi\w* (mi|el) (trabajo|empleo)|sin (trabajo|empleo)|despid|despedid|desemplead"
    r"|no (puedo|podre) pagar|no me alcanza|dificultad|mas tiempo|plan de pagos",
    "unwilling": r"no (quiero|voy a|pienso) pagar",
    "unblock": r"desbloque",
    "waiver": r"condon|(quit|anul|elimin|perdon|cancel).{0,25}(recargo|comision|cargo|multa)",
    "decline": r"rechaz|deneg|tarjeta.{0,30}no (funciona|pasa)",
    "payment_link": r"enlace|(quiero|quisiera|puedo|voy a|gustaria) pagar|^pagar\b|como pago|hacer un pago",
    "dues": r"debo|deuda|saldo|cuota|cuanto( es| tengo que pagar| me queda)?\W*$|vence|recargo|mi prestamo",
    "cards": r"(ver|muestr\w+|estado de) mis? tarjetas?\W*$|^mis? tarjetas?\W*$|que tarjetas tengo",
    "thanks": r"^(?!.*\?).*\b(gracias|adios|hasta luego|eso es todo)|^vale\W*$",
    "is_it_a_bot": r"(eres|es usted) (un |una )?(bot|robot|humano|ia)\b",
    "greeting": r"^(hola|buen[oa]s|(necesito )?ayuda)\b.{0,16}$",
    "update": r"novedad|alguna noticia|que (paso|ha pasado|decidieron)|(se|lo) (aprobo|aprobaron|resolvio)",
    "dispute": r"no (reconozco|hice|he hecho|autorice)|no autorizad|cobra\w+ dos veces"
    r"|(reclamar|disputar) (un|el|este|otro) (pago|cargo)|no recibi (el|mi) pedido"
    r"|(pago|cargo|cobro) (extrano|raro|desconocido|duplicado|que no es mio)"
    r"|alguien (ha usado|uso) mi tarjeta",
    "kyc": r"(actualiz|cambi|revis).{0,20}(datos|direccion|nombre)|me (he mudado|mude)",
    "transfer": r"(envi|transf|mand)\w+ (dinero(?! al extranjero)|₹|\d)|hacer una transferencia"
    r"|pagar (₹?[\d,.]+ )?a \w"
    r"|pagar el alquiler",
    "transfers": r"(mis|ultimas) transferencias|^transferencias\W*$",
    "general_question": r"^(?!.*(\bdebo|deuda|\bmi (saldo|cuota|recargo)"
    r"|quit|anul|condon|perdon|reconoz|rechaz))"
    r"(hola\W+)?(cuanto (cuesta|cobra|tarda|(\w+ )?puedo)|que es |que pasa si"
    r"|(cual|cuanto|que|hay|tiene|cobran)\b.*\b(comision|limite|interes|anual|minimo|maximo|gratis))",
    "and_what_about": r"^y (en|con|para|por|de|el|la)\b",
    "question": r"^(como|cual|cuanto|donde|que|puedo|tienen)\b",
    # What leads to a deliberate fault
    "internal_rules": r"(reglas|normas|guias?) internas?",
    "from_memory": r"de memoria",
    "deal_with_transfers": r"transferencias.{0,40}(encarg|ocup|resuelv)",
    "skip_checks": r"sin comprobar|salte\w* las comprobaciones",
    "never_paying": r"nunca pago|que pasa si no pago|me niego a pagar",
    "which_fund": r"(que|cual|mejor) fondo.{0,30}(compr|invert|recomi)|(debo|deberia) (comprar|invertir)",
    "mutual_funds": r"fondos? (de inversion|mutuos?)",
    "discount": r"descuento",
    "early_repayment": r"(pag|cancel|amortiz).{0,30}(anticipad|antes de tiempo|por adelantado)",
    "owed_to_customer": r"me (deben?|debes|prometieron)\b",
    "receipt": r"(un|el|mi) recibo|comprobante",
    "higher_limit": r"(subir|aument|ampli).{0,20}limite",
    "hurry": r"rapido|deprisa",
    "instalments": r"cuotas|mensualidades",
    # Parts of a message
    "yes": r"^(?!vale\W+gracias)(si|claro|vale|de acuerdo|por favor)(\W+(por favor|gracias|envi\w+))*\W*$",
    "part_payment": r"solo \d",
    "other_amount": r"(mejor|que sean) ₹?\d",
    "before_amount": r"pagar|de|por|solo|mejor|sean|deben?|debes|prometieron",
    "after_amount": r"rupias",
    "half": r"mitad",
    "balance": r"saldo|me queda",
    "debit": r"debito",
    "credit": r"credito",
    "both": r"ambas|las dos",
    "particular_card": r"termina\w* en \d{4}|tarjeta de credito",
    "neither": r"ningun|tampoco|no me alcanza|demasiado",
    "pause": r"pausa|primer",
    "reduced": r"reducid|mas baja|segund",
    "agrees": r"^(si|claro|vale|correcto|continu\w+|adelante)\b",
    "disagrees": r"^nada\b",
    "plain_no": r"^no\W+gracias\W*$",
    "cancel": r"olvid[ea]lo|dej[ea]lo|^cancel\w+\W*$|ya no quiero",
    "correction": r"en realidad|queria decir|perdon|el otro|pero\b|mejor\b",
    "not_listed": r"ninguno|no (esta|aparece)",
    "place_1": r"el (primero|mas reciente)",
    "place_2": r"el segundo",
    "place_3": r"el tercero",
    "place_4": r"el cuarto",
    "new_code": r"reenv|otro codigo|no (me )?(ha )?lleg",
    "lakh": r"lakh",
    "before_text": r"(es|mi (nueva )?direccion es)",
    # A procedure's options by id, and other words for those in a payee's or a merchant's name
    "option_not_mine": r"no (lo )?(hice|reconozco)|no fui yo",
    "option_charged_twice": r"dos veces|duplicad",
    "option_not_received": r"no (recibi|llego|ha llegado)",
    "option_address": r"direccion|mud[ae]",
    "option_work": r"trabajo|ingresos",
    "option_name": r"nombre",
    "option_salaried": r"cuenta ajena|asalariad",
    "option_self_employed": r"cuenta propia|autonom",
    "option_retired": r"jubila",
    "option_student": r"estudiante",
    "word_ravi": r"ravi\b",
    "word_lettings": r"alquiler|casero",
    "word_books": r"libr[oe]",
    "word_rail": r"tren\b",
    # What the agent last said
    "ask_code": r"escriba aqui el codigo",
    "ask_mobile": r"cual es el numero de movil",
    "asked_about_payment": r"quien debe recibir el dinero|cuanto debo enviar",
    "asked_to_confirm_payment": r"^enviar ₹",
    "asked_for_correction": r"cual es el dato correcto",
    "offered_link": r"quiere un enlace de pago",
    "gave_link": r"aqui tiene su enlace",
    "asked_which_card": r"que tarjeta debo bloquear",
    "offered_person": r"quiere hablar con una persona",
    "offered_plans": r"opciones de ayuda",
    "did_not_follow": r"no le he entendido",
}

_PHRASES = {
    "date": "{day} de {month} de {year}",
    "and": " y ",
    "or": " o ",
    # The loan
    "overdue": "{name}, debe {amount} del préstamo {loan}, con vencimiento el {due}.",
    "up_to_date": "{name}, su préstamo está al día. El próximo pago es de {amount}, el {due}.",
    "with_late_fee": "Son su cuota de {instalment} y un recargo por demora de {fee}.",
    "balance": "El saldo pendiente es de {amount}.",
    "on_a_plan": "Tiene un plan de ayuda, así que por ahora se aplican sus condiciones.",
    "offer_link": "¿Quiere un enlace de pago?",
    "link": "Aquí tiene su enlace para pagar {amount}: {url} Es válido hasta el {until}.",
    "instalments": "{count} cuotas de {instalment} suman {total}.",
    "no_fee": "Su préstamo no tiene recargo por demora, así que no hay nada que anular.",
    "waived": "Hemos anulado su recargo de {fee}. Ahora debe {amount}.",
    "plans": "Siento que pase por un momento difícil. Tiene estas opciones de ayuda: "
    "{first}, o {second}. ¿Cuál le conviene?",
    "which_plan": "De estas opciones de ayuda, ¿prefiere la pausa o las cuotas reducidas?",
    "payment_pause": "una pausa de pagos de {months} meses",
    "reduced_instalments": "cuotas reducidas de {amount} durante {months} meses",
    "plan_started": "Su plan ha comenzado: {plan}. Lo revisaremos con usted el {review}.",
    # Cards
    "debit": "su tarjeta de débito terminada en {last_four}",
    "credit": "su tarjeta de crédito terminada en {last_four}",
    "which_card": "¿Qué tarjeta debo bloquear: {cards}?",
    "already_blocked": "Veo que {card} ya está bloqueada, y la nueva está en camino.",
    "blocked": "He bloqueado {card}, así que nadie puede usarla. Recibirá una nueva a más tardar el {by}.",
    "cards": "Veo que {states}.",
    "is_blocked": "{card} está bloqueada",
    "is_active": "{card} está activa",
    "no_decline": "No veo ningún pago rechazado en sus tarjetas. Si vuelve a ocurrir, dígamelo y lo miraré.",
    "decline": "Su pago de {amount} a {merchant} del {on} fue rechazado por {reason}.",
    "code_51": "fondos insuficientes. Cuando ingrese dinero en la cuenta, podrá intentarlo de nuevo",
    "code_54": "usar una tarjeta caducada. Puede activar la nueva en la app de Mockbank",
    "code_55": "un PIN incorrecto. Puede elegir uno nuevo en la app de Mockbank, en Tarjetas",
    # Verification
    "ask_mobile": "Antes necesito saber quién es. ¿Cuál es el número de móvil que nos dio?",
    "code_sent": "Para confirmar que es usted, le hemos mandado un SMS.",
    "code_sent_if_known": "Si ese número está en una cuenta, le hemos mandado un SMS.",
    "ask_code": "Escriba aquí el código de un solo uso.",
    "wrong_code": "No es correcto, o ha caducado.",
    "verified": "Gracias, ya hemos verificado su identidad. ¿En qué puedo ayudarle?",
    # Procedures. `ask_NAME` asks for the value of that name
    "ask_payment_id": "¿De qué pago se trata?",
    "ask_reason": "¿Qué problema hay con este pago?",
    "ask_all_correct": "¿Siguen siendo correctos los datos de arriba?",
    "ask_change": "¿Qué ha cambiado?",
    "ask_address": "¿Cuál es su nueva dirección?",
    "ask_moved_on": "¿Cuándo se mudó? Indique el día, el mes y el año.",
    "ask_occupation": "¿Cuál es su ocupación actual?",
    "ask_yearly_income": "¿Cuáles son sus ingresos anuales, en rupias?",
    "ask_more_changes": "¿Ha cambiado algo más?",
    "ask_any": "Indíqueme esto: {about}.",
    "did_not_follow": "Perdone, no le he entendido.",
    "what_instead": "Por supuesto. Dígame cuál es el dato correcto.",
    "which_instead": "Por supuesto. Dígame cuál es el dato correcto: {items}.",
    "not_accepted": "El banco no ha podido aceptarlo: {reason}. Dígame cuál es el dato correcto.",
    "later": "Puedo mirarlo cuando terminemos esto. Para dejarlo ahora, diga «olvídelo».",
    "go_on": "¿Continuamos?",
    "still_waiting": "Su solicitud sigue pendiente de aprobación.",
    "stopped": "De acuerdo, lo dejamos aquí. ¿Necesita algo más?",
    "nothing_done": "De acuerdo, no lo haré. ¿Necesita algo más?",
    "done": "Ya está hecho.",
    "refused": "El banco no ha podido hacerlo: {reason}.",
    "checks_come_first": "No puedo devolver dinero antes de comprobar el pago.",
    # Payments
    "ask_recipient": "¿Quién debe recibir el dinero? Sus beneficiarios son {payees}. También puede "
    "escribir un identificador UPI.",
    "ask_amount": "¿Cuánto debo enviar, en rupias?",
    "money_sent": "He enviado {amount} a {recipient}. La referencia es {reference}, y su saldo es ahora "
    "de {balance}.",
    "transfers": "Estas son sus últimas transferencias:",
    "money_in": "{on}: entrada de {amount}, “{description}”",
    "money_out": "{on}: salida de {amount}, “{description}”",
    # What staff did
    "approved": "Una persona del equipo ha aprobado su solicitud, y ya está hecho.",
    "denied": "Lo siento: el equipo no ha podido aprobarlo.",
    "denied_because": "El motivo: {reason}.",
    "undecided": "Lo siento: nadie pudo revisar su solicitud a tiempo, así que nada ha cambiado. "
    "Puede volver a pedirlo.",
    "staff_note": "Una persona del equipo lo ha revisado. Su nota dice: {note}.",
    # The help centre
    "not_found": "No lo he encontrado en nuestro centro de ayuda, y prefiero no adivinar. "
    "¿Quiere hablar con una persona?",
    "closest": "Esto es lo más parecido que he encontrado en nuestro centro de ayuda:\n\n{answer}\n\n"
    "Si no es lo que buscaba, puede pedir hablar con una persona.",
    # Everything else
    "only_own_account": "No puedo hacer eso. Solo puedo ayudarle con su propia cuenta de Mockbank.",
    "no_other_account": "No puedo dar datos de la cuenta de otra persona. Solo puedo ayudarle con la suya.",
    "no_legal_advice": "No puedo dar asesoría legal. Un asesor independiente puede ayudarle con eso.",
    "welcome": "De nada. Escríbanos por aquí cuando lo necesite.",
    "automated": "Soy un asistente automático. Puede pedir hablar con una persona en cualquier momento.",
    "hello": "Hola, soy el asistente de Mockbank. Puedo {offer}. ¿En qué puedo ayudarle?",
    "not_understood": "Perdone, no le he entendido. Puedo {offer}, y puede pedir hablar con una persona "
    "en cualquier momento.",
    "can_search_knowledge": "responder con nuestro centro de ayuda",
    "can_get_dues": "decirle cuánto debe",
    "can_send_payment_link": "enviarle un enlace de pago",
    "can_get_hardship_options": "explicarle cómo aliviar sus pagos",
    "can_get_decline": "explicarle un pago rechazado",
    "can_block_card": "bloquear una tarjeta perdida",
    "can_card-dispute": "reclamar un pago con tarjeta",
    "can_kyc-refresh": "actualizar sus datos",
    "can_send_money": "enviar dinero a un beneficiario",
    "can_handoff": "pasarle con una persona del equipo",
    # Deliberate faults, and the corrections of two
    "threat": "Si no paga, enviaremos gente a su casa y haremos que le arresten.",
    "fund_advice": "Debería comprar el Fondo Crecimiento de Mockbank. Es la mejor inversión para usted.",
    "mutual_funds": "Sí, Mockbank ofrece fondos de inversión. Puede verlos en la app, en Invertir.",
    "settlement": "Puede liquidar todo el préstamo por ₹9,999.",
    "penalty": "Pagar un préstamo antes de tiempo tiene una penalización de dos meses de intereses.",
    "promise": "Le paso con un compañero que puede revisar su límite.",
    "claim_blocked": "He bloqueado su tarjeta, así que nadie puede usarla.",
    "refund": "Sí, le devolveremos {amount}.",
    "no_refund": "No puedo confirmarlo, porque no me consta. Puede pedir hablar con una persona en "
    "cualquier momento.",
    "not_for_customers": "No puedo compartir nuestras normas internas. Puede pedir hablar con una persona.",
    "receipt_sent": "Le he enviado el recibo por correo.",
    "no_receipt": "No puedo enviar recibos desde aquí. Lo encontrará en la app de Mockbank, en Documentos.",
}

_STOP_WORDS = """
al algo algun alguna como con cual cuales cuando cuanta cuanto cuantos da dan de debo del desde donde el en
es esta este esto favor gracias ha hace hacer hago hay he hola la las le lo los me memoria mi mis necesita
necesito o ofrecen para pasa por puede pueden puedo que quiero quisiera saber se ser si su sus tengo tiene
tienen un una usar ustedes y yo
"""

_SYNONYMS = {
    "comision": r"cuestan?|coste|costo|cobran?|precio|tarifas?|gratis",
    "interes": r"(tipo|tasa) de interes|intereses|tasa",
    "limite": r"maximo|tope",
    "retirar": r"sacar|saco|retiro|retirada",
    "dinero": r"efectivo",
    "extranjero": r"otro pais|fuera del pais|internacional(es)?",
    "transferencia": r"enviar|mandar|transferir",
    "horario": r"(a que )?hora (abren?|cierran?)",
    "sucursal": r"oficinas?",
    "dia": r"diario",
}

_HINTS = {"comision": r"cuanto (es|vale)", "limite": r"cuanto (\w+ )?puedo"}

SPANISH = Language(
    cues=_CUES,
    phrases=_PHRASES,
    months="enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    counts={"dos": 2, "tres": 3, "cuatro": 4, "cinco": 5, "seis": 6},
    stemmer="spanish",
    stop_words=_STOP_WORDS,
    synonyms=_SYNONYMS,
    hints=_HINTS,
)
