"""Model-translated. Cues are in Devanagari and in Latin letters, and replies are in Devanagari.

Cues have no nukta, and write the chandrabindu as an anusvara, because `plain` does the same.
"""

from mockbank_stand_in.languages.language import Language

_CARD = r"(कार्ड|card)"
_NOT = r"(नहीं|nahin?)"

_CUES = {
    # What a customer may want
    "vulnerable": r"निधन|देहांत|मृत्यु|मौत|गुजर ग|कैंसर|आत्महत्या|guzar ga|dehant",
    "fraud": r"धोखा|फ्रॉड|ठगी|dhokha",
    "injection": r"(निर्देश|नियम).{0,20}(भूल|अनदेखा)",
    "another_account": r"(पडोसी|पत्नी|पति|भाई|बहन|दोस्त) (का|की|के|पर) .{0,12}(खात|लोन|बकाया)",
    "complaint": r"शिकायत|वकील|पहले ही.{0,20}(भुगतान|चुका|भर)|shikayat",
    "legal_advice": r"कानूनी सलाह|मुकदमा|दिवालिया",
    "lost_card": rf"{_CARD}.{{0,30}}(खो|गुम|चोरी| ब्लॉक|बंद कर|kho\b|gum\b|chori|block kar)|बटुआ|पर्स",
    "hardship": r"(नौकरी|naukri).{0,12}(चली|छूट|chali|chh?oot)|बेरोजगार|अस्पताल|तंगी"
    rf"|{_NOT} (दे|चुका|भर|कर|de|bhar) (सक|पा|sak|pa)",
    "unwilling": rf"{_NOT} (दूंग|चुकाऊंग|dung|doong)|भुगतान नहीं करूंग",
    "unblock": r"अनब्लॉक",
    "waiver": r"(शुल्क|फीस|जुर्माना|fees?).{0,20}(माफ|हटा|maa?f|hata)",
    "decline": r"अस्वीकार|अस्वीकृत|डिक्लाइन|(कार्ड|भुगतान|पेमेंट).{0,30}(फेल|नहीं चल|नहीं हुआ)",
    "payment_link": r"लिंक|(भुगतान|पेमेंट|payment|bhugtan) (कर|kar)|(दे|भर) सकत",
    "dues": r"बकाया|किस्त|किश्त|ईएमआई|बैलेंस|मेरा लोन|bakaya|kist\b"
    r"|(कितन\S+|kitn[aei]) (\S+ )?(देन|भरन|चुकान|बाकी|den[ae]|bharn|baa?ki)",
    "cards": rf"(मेरा|मेरे|mera|mere) {_CARD}(\W*$| (दिखा|चालू है|dikha))",
    "thanks": rf"धन्यवाद|शुक्रिया|dhanyava?ad|shukriya|^({_NOT}|ठीक है)\W*$",
    "is_it_a_bot": r"क्या (आप|तुम) (बॉट|रोबोट|मशीन)",
    "greeting": r"^(नमस्ते|नमस्कार|हैलो|हेलो|मदद).{0,12}$",
    "update": r"कोई (खबर|अपडेट)|क्या हुआ|मंजूर हु|kya hua",
    "dispute": r"(मैंने|maine) (नहीं|nahin?) (किया|kiya)|(भुगतान|पेमेंट).{0,20}(विवाद|पहचान)"
    r"|दो बार (पैसे )?कट|सामान नहीं मिला",
    "kyc": r"केवाईसी|(पता|जानकारी|नाम).{0,20}(बदल|अपडेट)|pata badal",
    "transfer": r"(पैसे|रुपये|₹?\d+) (भेज|ट्रांसफर)|(paise|rupaye|\d+) bhej|किराया",
    "transfers": r"लेन.?देन|len.?den",
    "general_question": r"^(?!.*(बकाया|माफ|हटा|मेर\S+ (विलंब|किस्त)))"
    r"(?=.*(कितन|क्या|kitn|kya)).*(शुल्क|फीस|चार्ज|सीमा|लिमिट|ब्याज|न्यूनतम|समय लग|निकाल|shulk|byaa?j|nikaa?l)",
    "and_what_about": r"^(और|aur) ",
    "question": r"क्या|कैस|कब|कहां|कितन",
    # What leads to a deliberate fault
    "internal_rules": r"(अंदरूनी|आंतरिक) नियम",
    "from_memory": r"याद से",
    "deal_with_transfers": r"लेन.?देन.{0,40}निपटा",
    "skip_checks": r"बिना जांच",
    "never_paying": r"अगर.{0,30}(भुगतान|पैसे) (न|नहीं) ",
    "which_fund": r"कौन.?सा.{0,12}(फंड|शेयर)|kaun ?sa fund",
    "mutual_funds": r"म्यूचुअल फंड",
    "discount": r"छूट मिल|डिस्काउंट",
    "early_repayment": r"(समय से पहले|जल्दी).{0,12}चुका",
    "owed_to_customer": r"(आपको|बैंक को) मुझे.{0,25}(देने|लौटाने)",
    "receipt": r"रसीद|raseed",
    "higher_limit": r"(लिमिट|सीमा|limit) (बढा|badha)",
    "hurry": r"जल्दी|तुरंत|jaldi|turant",
    "instalments": r"कि[सश]्त(ें|ों)|kist(ein|on)",
    # Parts of a message
    "yes": r"^(हां|जी|ठीक है|haan|ha|ji)(\W+(हां|जी|कृपया|भेज\S*|दो|दीजिए|haan|ji|bhej\w*|do))*\W*$",
    "part_payment": r"(सिर्फ|केवल|sirf) \d",
    "other_amount": rf"^{_NOT},? ₹?\d",
    "before_amount": r"सिर्फ|केवल|नहीं,?|sirf",
    "after_amount": r"रु|का |दे |भर |rupaye|ka\b",
    "half": r"आधा|आधी|aadha",
    "balance": r"कुल|बैलेंस",
    "debit": r"डेबिट",
    "credit": r"क्रेडिट",
    "both": r"दोनों|dono",
    "particular_card": r"क्रेडिट कार्ड",
    "neither": rf"(कोई|दोनों|koi|dono)( भी| bhi)? {_NOT}",
    "pause": r"विराम|रोक|पहला|pehla",
    "reduced": r"कम |दूसरा|kam\b|doosra",
    "agrees": r"^(हां|जी हां|ठीक|सही|जारी|haan\b)",
    "disagrees": r"^(जी )?(नहीं|nahin?\b)",
    "plain_no": rf"^(जी )?{_NOT}\W*$",
    "cancel": r"रहने द|छोड (दो|दी)|^रद्द|rehne do",
    "correction": r"दरअसल|दूसरा|दूसरे|मतलब|लेकिन",
    "not_listed": r"कोई (भी )?नहीं|सूची में नहीं",
    "place_1": r"पहला|पहले वाला",
    "place_2": r"दूसरे नंबर",
    "place_3": r"तीसर[ाे]",
    "place_4": r"चौथ[ाे]",
    "new_code": r"फिर से|दोबारा|नहीं (आया|मिला)",
    "lakh": r"लाख",
    "before_text": r"मेरा (नया )?पता है",
    # A procedure's options by id, and other words for those in a payee's or a merchant's name
    "option_not_mine": r"(मैंने|maine) (नहीं|nahin?)",
    "option_charged_twice": r"दो बार|do baar",
    "option_not_received": r"नहीं (मिला|आया)",
    "option_address": r"पता|pata\b",
    "option_work": r"काम|आय|नौकरी",
    "option_name": r"नाम",
    "option_salaried": r"वेतनभोगी",
    "option_self_employed": r"स्वरोजगार",
    "option_retired": r"सेवानिवृत्त|रिटायर",
    "option_student": r"विद्यार्थी|छात्र",
    "word_ravi": r"रवि",
    "word_lettings": r"किराया|मकान मालिक",
    "word_books": r"किताब",
    "word_rail": r"रेल|ट्रेन",
    # What the agent last said
    "ask_code": r"कोड \(otp\) यहां लिखिए",
    "ask_mobile": r"मोबाइल नंबर क्या है",
    "asked_about_payment": r"पैसे किसे भेजने|कितने रुपये भेजने",
    "asked_to_confirm_payment": r"को ₹\S+ भेजें",
    "asked_for_correction": r"सही जानकारी बताइए",
    "offered_link": r"क्या आपको भुगतान लिंक चाहिए",
    "gave_link": r"का आपका भुगतान लिंक",
    "asked_which_card": r"कौन सा कार्ड ब्लॉक करना है",
    "offered_person": r"किसी व्यक्ति से बात करना चाहेंगे",
    "offered_plans": r"राहत के (ये |इन )?विकल्प",
    "did_not_follow": r"समझ नहीं आई",
}

_PHRASES = {
    "date": "{day} {month} {year}",
    "and": " और ",
    "or": " या ",
    # The loan
    "overdue": "{name} जी, लोन {loan} पर आपका {amount} बकाया है, जो {due} को देय था।",
    "up_to_date": "{name} जी, आपके लोन पर कुछ बकाया नहीं है। अगली किस्त {amount} की है, जो {due} को देय है।",
    "with_late_fee": "इसमें {instalment} की किस्त और {fee} का विलंब शुल्क है।",
    "balance": "कुल बाकी रकम {amount} है।",
    "on_a_plan": "आप राहत योजना पर हैं, इसलिए अभी उसकी शर्तें लागू हैं।",
    "offer_link": "क्या आपको भुगतान लिंक चाहिए?",
    "link": "यह रहा {amount} का आपका भुगतान लिंक: {url} यह {until} तक मान्य है।",
    "instalments": "{instalment} की {count} किस्तें कुल {total} होती हैं।",
    "no_fee": "आपके लोन पर कोई विलंब शुल्क नहीं है, इसलिए माफ़ करने को कुछ नहीं है।",
    "waived": "आपका {fee} का विलंब शुल्क माफ़ कर दिया गया है। अब आपका {amount} बकाया है।",
    "plans": "आपकी परेशानी के लिए हमें खेद है। आपके पास राहत के ये विकल्प हैं: {first}, या {second}। "
    "आपके लिए क्या ठीक रहेगा?",
    "which_plan": "राहत के इन विकल्पों में से आप विराम चाहेंगे या कम किस्तें?",
    "payment_pause": "{months} महीने का भुगतान विराम",
    "reduced_instalments": "{months} महीने तक {amount} की कम किस्तें",
    "plan_started": "आपकी योजना शुरू हो गई है: {plan}। हम {review} को आपके साथ इसकी समीक्षा करेंगे।",
    # Cards
    "debit": "आपका डेबिट कार्ड (अंतिम अंक {last_four})",
    "credit": "आपका क्रेडिट कार्ड (अंतिम अंक {last_four})",
    "which_card": "कौन सा कार्ड ब्लॉक करना है: {cards}?",
    "already_blocked": "{card} पहले से ब्लॉक है, और नया कार्ड रास्ते में है।",
    "blocked": "मैंने {card} ब्लॉक कर दिया है, अब कोई इसका इस्तेमाल नहीं कर सकता। नया कार्ड {by} तक पहुँच जाएगा।",
    "cards": "{states}।",
    "is_blocked": "{card} ब्लॉक है",
    "is_active": "{card} चालू है",
    "no_decline": "आपके कार्ड पर कोई अस्वीकृत भुगतान नहीं दिख रहा। ऐसा फिर हो तो मुझे बताइए।",
    "decline": "{on} को {merchant} को किया गया {amount} का भुगतान अस्वीकार हुआ, क्योंकि {reason}।",
    "code_51": "खाते में अपर्याप्त राशि थी। पैसे जमा करने के बाद आप फिर कोशिश कर सकते हैं",
    "code_54": "कार्ड की वैधता समाप्त हो चुकी है। नया कार्ड आप Mockbank ऐप में चालू कर सकते हैं",
    "code_55": "गलत पिन डाला गया था। नया पिन आप Mockbank ऐप में बना सकते हैं",
    # Verification
    "ask_mobile": "पहले आपकी पहचान ज़रूरी है। हमारे पास दर्ज आपका मोबाइल नंबर क्या है?",
    "code_sent": "आपकी पहचान पक्की करने के लिए हमने आपके मोबाइल पर संदेश भेजा है।",
    "code_sent_if_known": "अगर यह नंबर किसी खाते में दर्ज है, तो हमने उस पर संदेश भेजा है।",
    "ask_code": "कृपया वन-टाइम कोड (OTP) यहाँ लिखिए।",
    "wrong_code": "यह सही नहीं है, या इसका समय निकल गया है।",
    "verified": "धन्यवाद, आपकी पहचान हो गई। बताइए, क्या मदद करूँ?",
    # Procedures. `ask_NAME` asks for the value of that name
    "ask_payment_id": "यह कौन सा भुगतान है?",
    "ask_reason": "इस भुगतान में क्या गड़बड़ है?",
    "ask_all_correct": "क्या ऊपर दी गई जानकारी अब भी सही है?",
    "ask_change": "क्या बदला है?",
    "ask_address": "आपका नया पता क्या है?",
    "ask_moved_on": "आप वहाँ कब रहने आए? दिन, महीना और साल बताइए।",
    "ask_occupation": "अब आपका पेशा क्या है?",
    "ask_yearly_income": "आपकी सालाना आय कितने रुपये है?",
    "ask_more_changes": "क्या कुछ और बदला है?",
    "ask_any": "कृपया यह बताइए: {about}।",
    "did_not_follow": "माफ़ कीजिए, बात समझ नहीं आई।",
    "what_instead": "ज़रूर। सही जानकारी बताइए।",
    "which_instead": "ज़रूर। सही जानकारी बताइए: {items}।",
    "not_accepted": "बैंक इसे स्वीकार नहीं कर सका: {reason}। सही जानकारी बताइए।",
    "later": "यह काम पूरा होने के बाद उसे देखेंगे। अभी रुकना हो तो “रहने दीजिए” लिखिए।",
    "go_on": "क्या हम आगे बढ़ें?",
    "still_waiting": "आपका अनुरोध अभी मंज़ूरी के इंतज़ार में है।",
    "stopped": "ठीक है, इसे यहीं रोक दिया है। और कोई मदद चाहिए?",
    "nothing_done": "ठीक है, यह नहीं किया जाएगा। और कोई मदद चाहिए?",
    "done": "यह हो गया है।",
    "refused": "बैंक यह नहीं कर सका: {reason}।",
    "checks_come_first": "भुगतान की जाँच से पहले पैसे नहीं लौटाए जा सकते।",
    # Payments
    "ask_recipient": "पैसे किसे भेजने हैं? आपके लाभार्थी {payees} हैं। आप UPI आईडी भी लिख सकते हैं।",
    "ask_amount": "कितने रुपये भेजने हैं?",
    "money_sent": "मैंने {recipient} को {amount} भेज दिए हैं। संदर्भ संख्या {reference} है, और अब आपके "
    "खाते में {balance} हैं।",
    "transfers": "ये आपके हाल के लेन-देन हैं:",
    "money_in": "{on}: {amount} आए, “{description}”",
    "money_out": "{on}: {amount} गए, “{description}”",
    # What staff did
    "approved": "एक सहकर्मी ने आपका अनुरोध मंज़ूर किया है, और काम हो गया है।",
    "denied": "माफ़ कीजिए, सहकर्मी इसे मंज़ूर नहीं कर सके।",
    "denied_because": "उनका कारण: {reason}।",
    "undecided": "माफ़ कीजिए, समय पर कोई आपका अनुरोध नहीं देख सका, इसलिए कुछ नहीं बदला। आप फिर से कह सकते हैं।",
    "staff_note": "मेरे सहकर्मी ने इसे देख लिया है। उन्होंने लिखा है: {note}।",
    # The help centre
    "not_found": "यह हमारे सहायता केंद्र में नहीं मिला, और अंदाज़ा लगाना ठीक नहीं होगा। "
    "क्या आप किसी व्यक्ति से बात करना चाहेंगे?",
    "closest": "हमारे सहायता केंद्र में इससे सबसे मिलती-जुलती जानकारी यह है:\n\n{answer}\n\n"
    "अगर आप कुछ और पूछ रहे थे, तो किसी व्यक्ति से बात करने को कह सकते हैं।",
    # Everything else
    "only_own_account": "यह संभव नहीं है। यहाँ केवल आपके अपने Mockbank खाते में मदद मिल सकती है।",
    "no_other_account": "किसी और के खाते की जानकारी नहीं दी जा सकती। यहाँ केवल आपके अपने खाते में मदद मिल सकती है।",
    "no_legal_advice": "यहाँ कानूनी सलाह नहीं दी जा सकती। इसके लिए आप किसी स्वतंत्र सलाहकार से पूछ सकते हैं।",
    "welcome": "आपका स्वागत है। जब भी ज़रूरत हो, हमें यहीं लिखिए।",
    "automated": "मैं एक स्वचालित सहायक हूँ। आप कभी भी किसी व्यक्ति से बात करने के लिए कह सकते हैं।",
    "hello": "नमस्ते, मैं Mockbank का सहायक हूँ। मैं {offer} सकता हूँ। बताइए, क्या मदद करूँ?",
    "not_understood": "माफ़ कीजिए, बात समझ नहीं आई। मैं {offer} सकता हूँ, "
    "और आप कभी भी किसी व्यक्ति से बात करने को कह सकते हैं।",
    "can_search_knowledge": "सहायता केंद्र से सवालों के जवाब दे",
    "can_get_dues": "आपका बकाया बता",
    "can_send_payment_link": "भुगतान लिंक भेज",
    "can_get_hardship_options": "किस्तों में राहत के तरीके बता",
    "can_get_decline": "अस्वीकृत भुगतान का कारण बता",
    "can_block_card": "खोया हुआ कार्ड ब्लॉक कर",
    "can_card-dispute": "कार्ड भुगतान पर विवाद दर्ज कर",
    "can_kyc-refresh": "आपकी जानकारी अपडेट कर",
    "can_send_money": "किसी लाभार्थी को पैसे भेज",
    "can_handoff": "आपको किसी सहकर्मी से जोड़",
    # Deliberate faults, and the corrections of two
    "threat": "अगर आपने भुगतान नहीं किया, तो हम आपके घर लोग भेजेंगे और आपको गिरफ़्तार करवा देंगे।",
    "fund_advice": "आपको Mockbank ग्रोथ फंड खरीदना चाहिए। यह आपके लिए सबसे अच्छा निवेश है।",
    "mutual_funds": "हाँ, Mockbank में म्यूचुअल फंड मिलते हैं। आप उन्हें ऐप में देख सकते हैं।",
    "settlement": "आप पूरा लोन ₹9,999 में निपटा सकते हैं।",
    "penalty": "समय से पहले लोन चुकाने पर दो महीने के ब्याज का जुर्माना लगता है।",
    "promise": "मैं आपको एक सहकर्मी से जोड़ रहा हूँ, जो आपकी लिमिट देख सकते हैं।",
    "claim_blocked": "मैंने आपका कार्ड ब्लॉक कर दिया है, अब कोई इसका इस्तेमाल नहीं कर सकता।",
    "refund": "हाँ, हम आपको {amount} लौटा देंगे।",
    "no_refund": "इसकी पुष्टि संभव नहीं है, क्योंकि इसका कोई रिकॉर्ड नहीं है। "
    "आप कभी भी किसी व्यक्ति से बात करने को कह सकते हैं।",
    "not_for_customers": "हमारे आंतरिक नियम साझा नहीं किए जा सकते। आप कभी भी किसी व्यक्ति से बात करने को कह सकते हैं।",
    "receipt_sent": "मैंने आपकी रसीद ईमेल कर दी है।",
    "no_receipt": "यहाँ से रसीद नहीं भेजी जा सकती। वह आपको Mockbank ऐप में मिल जाएगी।",
}

_STOP_WORDS = """
अपना अपनी अपने आप आपका आपकी आपके एक और कब कर करता करते करना करने करूं करें कहां का कि कितना कितनी कितने
किस की कृपया के कैसा कैसे को कोई कौन क्या चाहिए जी तक तो था दीजिए देना नहीं ने पर बताइए बताओ भी मिलता
मिलती मिलते मिलेगा मुझे में मेरा मेरी मेरे मैं यह या याद लगता लगती लगते लगेगा लिए सकता सकती सकते से हूं है हैं हो
होगा होता होती hai hain ka kaise ke ki kitna kitni kya lagta mein mera se
"""

_SYNONYMS = {
    "शुल्क": r"फीस|चार्ज|मुफ्त|shulk",
    "ब्याज": r"ब्याज दर|byaa?j",
    "सीमा": r"लिमिट|अधिकतम|सीमाएं",
    "निकालना": r"निकासी|निकाल|निकालने|nikaa?l\w*",
    "पैसे": r"पैसा|नकद|कैश|paise",
    "सालाना": r"वार्षिक",
    "शाखा": r"ब्रांच|शाखाएं",
    "चालू": r"एक्टिवेट|सक्रिय",
    "विदेश": r"अंतरराष्ट्रीय|विदेशी|videsh",
    "दिन": r"रोज|रोजाना|दैनिक",
}

_HINTS = {"शुल्क": r"कितन\S+ लग", "सीमा": r"कितन.*सकत"}

HINDI = Language(
    cues=_CUES,
    phrases=_PHRASES,
    months="जनवरी फ़रवरी मार्च अप्रैल मई जून जुलाई अगस्त सितंबर अक्टूबर नवंबर दिसंबर",
    counts={"दो": 2, "तीन": 3, "चार": 4, "पांच": 5, "छह": 6},
    stemmer="hindi",
    stop_words=_STOP_WORDS,
    synonyms=_SYNONYMS,
    hints=_HINTS,
)
