# What the libraries lack, for the built-in languages. Everything else comes from them: see vocabulary.py.
# These words are model-written. Under `hi`, the ones in Latin letters are Hindi as it is typed in chats.

# Other names for a currency, by its name in English.
currency_names:
  dollar: [$, buck, bucks]
  peso: [$]
  pound: [£, quid]
  yen: [¥]
  yuan: [¥]
  rupee: [rs, ₨, रु, रू, रुपये, रुपयों, रूपये, रूपए, rupaye, rupaya, rupay, rupiya]
  real: [reais]
  sol: [s/]
  franc: [fr, sfr]
  krona: [kr]
  krone: [kr]
  rupiah: [rp]
  ringgit: [rm]
  shilling: [ksh]
# Names of currencies that more often mean something else.
not_currencies: [mark, marks, sum, won, som, gold, oro, or, ouro, livre]
# In English, these are words and not currencies.
english_words: [all, top, try, cup, pen, mad, gel, sos, bob, real, sol]
# A hundredth of a currency.
minor_units: [¢, cent, cents, pence, paise, paisa, पैसे, पैसा, centavo, centavos, céntimo, céntimos, centime, centimes, rappen]

percent: [apy, aer, per cent, percentage points, pct, फ़ीसदी, फ़ीसद, परसेंट, pratishat, feesadi]

numbers:
  de: { eine: 1, einen: 1, einer: 1, anderthalb: 1.5, eineinhalb: 1.5, zweieinhalb: 2.5, halbe: 0.5 }
  en: { half: 0.5 }
  es: { medio: 0.5 }
  fr: { demi: 0.5 }
  pt: { meio: 0.5 }
  hi:
    { पहली: 1, छः: 6, छ: 6, डेढ़: 1.5, ढाई: 2.5, आधा: 0.5, dedh: 1.5, dhai: 2.5, ek: 1, do: 2, teen: 3, char: 4, chaar: 4,
      panch: 5, paanch: 5, chhe: 6, saat: 7, aath: 8, nau: 9, das: 10, pandrah: 15, bees: 20, pachees: 25,
      tees: 30, chalis: 40, pachas: 50, pachaas: 50, sattar: 70, assi: 80, nabbe: 90, sau: 100 }
# Words that change the number after them: "साढ़े छह" is 6.5.
fractions: { साढ़े: 0.5, सवा: 0.25, पौने: -0.25, sadhe: 0.5, saadhe: 0.5, sawa: 0.25, paune: -0.25 }
scales: { lac: 100000, lacs: 100000, lakhs: 100000, crores: 10000000, hazar: 1000, hazaar: 1000, hajar: 1000 }
# These count only straight after digits.
short_scales: { k: 1000, teur: 1000, grand: 1000, tsd: 1000, mn: 1000000, mio: 1000000, cr: 10000000, bn: 1000000000, mrd: 1000000000 }
# These count only beside a currency.
shortest_scales: { l: 100000, m: 1000000, mi: 1000000 }
# Words inside one number, as in "two and a half", "treinta y dos" and "nine point five".
joiners: [and, a, y, e, et, und]
decimal_points: [point, coma, punto, vírgula, virgule, komma, दशमलव]

# Days from today.
relative_days:
  en: { tonight: [0] }
  es: { pasado mañana: [2], antier: [-2] }
  pt: { depois de amanhã: [2] }
  hi: { परसों: [-2, 2], aaj: [0], kal: [-1, 1], parso: [-2, 2], parson: [-2, 2] }
# These hold the word for a day, but are no date. In Spanish and German, "tomorrow" is also "morning".
not_dates:
  [as of today, día de hoy, black friday, cyber monday, good friday, la mañana, una mañana, esta mañana, esa mañana, cada mañana, buena mañana, media mañana, misma mañana, guten morgen,
   schönen morgen, heute morgen, gestern morgen, am morgen, jeden morgen, nächsten morgen, frühen morgen]
weekdays: [somvaar, mangalvaar, budhvaar, guruvaar, shukravaar, shanivaar, ravivaar]
# A number before one of these is a day of the month.
day_of_month: [तारीख़, tareekh, tarikh, tarik]
# A number before one of these is a time or a period.
time_units: [uhr, o'clock, am, pm, a m, p m, hs, baje, बजे, din, ghante, mahine, saal, महीनों, दिनों, घंटों, हफ़्ते]
# A number after one of these may be a day of the month.
before_days: [el, le, am, zum]
# Outside English, a number before one of these is a count.
counted:
  [dígitos, caracteres, cuotas, puntos, parcelas, pontos, vezes, veces, chiffres, caractères, fois, mensualités, stellen,
   ziffern, zeichen, raten, punkte, stellig, stellige, stelligen, अंक, अंकों, किस्तें, किस्तों, बार]
# "Thanks a million" has no amount.
thanks: [thanks, gracias, obrigado, obrigada, merci, dank, grazie, धन्यवाद]
# A relative date near a word that starts with one of these is a deadline.
deadline_stems: [due, deadline, payable, expir, venc, caduc, échéance, échoit, exigible, fällig, frist, देय, ड्यू]
not_denials:
  [don't forget, do not forget, no later than, not later than, no olvide, no olvides, não esqueça, não se esqueça,
   n'oubliez pas, vergessen sie nicht]
not_deadlines: [due to, past due, amount due, total due, minimum due, balance due]
# A number after one of these names a law, a form or a version.
citations:
  [act, section, article, art, clause, paragraph, rule, regulation, directive, chapter, form, version, ley, decreto,
   artículo, reglamento, directiva, capítulo, cláusula, modelo, formulario, versión, lei, artigo, resolução, versão,
   loi, décret, règlement, chapitre, formulaire, déclaration, cerfa, paragraf, artikel, abs, richtlinie, verordnung,
   kapitel, ziffer, formular, kw, iso, धारा, अधिनियम, नियम, फ़ॉर्म]
# A number such as 2018 after one of these is a year.
before_years: [since, desde, depuis, seit, año, ano, année, jahr, वर्ष, साल, योजना]
