// Match words in a page that has no server to ask.
const PLAIN = { ß: "ss", ø: "o", ł: "l", đ: "d", ı: "i", æ: "ae", œ: "oe", ς: "σ", "’": "'" };
const SPELLED_OUT = { ä: "ae", ö: "oe", ü: "ue", ø: "oe", å: "aa" };
const swap = (text, table) => [...text].map((letter) => table[letter] ?? letter).join("");
const lower = (text) => text.normalize("NFKC").toLowerCase();
const fold = (text) => swap(lower(text).normalize("NFD").replace(/[\u0300-\u036f]/g, ""), PLAIN);
// Düsseldorf is found as Dusseldorf and as Duesseldorf.
const searchable = (text) => `${fold(text)} ${fold(swap(lower(text), SPELLED_OUT))}`;

// A short word must start a word, or "end" would find "recommend". A longer one may be part of
// a compound, as "pumpe" is of "Wärmepumpe".
// A hyphen stands for any gap between words, or for none.
function matcher(word) {
  const parts = word.split(/[-‐–_]+/).map((part) => part.replace(/[^\p{L}\p{N}]/gu, "\\$&"));
  const start = /^[a-z0-9]{1,3}$/.test(word) ? "(^|[^a-z0-9])" : "";
  const pattern = new RegExp(start + parts.join("[-‐–_\\s]?"));
  return (text) => pattern.test(text);
}

const wordsOf = (text) => fold(text).split(/[\s,;:?!"“”„()]+/).filter(Boolean);
