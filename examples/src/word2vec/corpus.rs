//! Turns text into numbered words, and draws training pairs from them.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use ndarray::Array1;
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use super::loss::Pairs;

/// Rarer words are dropped.
const LARGEST_VOCABULARY: usize = 10_000;
/// How far apart two words can be and still count as seen together.
const WINDOW: usize = 3;
/// One pair in this many comes from the text, and the rest are drawn at random.
const PAIRS_PER_TRUE_PAIR: usize = 4;

const TOPICS: [&str; 8] = [
    "cat dog horse rabbit mouse sheep goat fox",
    "apple pear plum cherry grape lemon peach melon",
    "red green blue yellow purple brown black white",
    "paris rome berlin madrid lisbon vienna oslo prague",
    "piano violin flute drum guitar cello harp trumpet",
    "rain snow wind fog hail thunder frost storm",
    "hammer saw drill chisel wrench pliers file clamp",
    "train bus tram ferry truck bicycle taxi plane",
];

/// A text of at least two different words.
#[derive(Debug, PartialEq)]
pub struct Corpus {
    /// The vocabulary, most frequent first.
    pub words: Vec<String>,
    /// The text, as positions in the vocabulary.
    pub tokens: Vec<usize>,
}

impl Corpus {
    /// Made-up sentences that each keep to one topic, so that a word's neighbours should be the rest of its topic.
    pub fn generate(rng: &mut impl Rng) -> Self {
        let topics = TOPICS.map(|topic| topic.split(' ').collect::<Vec<_>>());
        let mut text = Vec::new();
        for _ in 0..4000 {
            let topic = &topics[rng.random_range(0..topics.len())];
            text.extend((0..12).filter_map(|_| topic.choose(rng).copied()));
        }
        Self::from_text(&text.join(" "))
    }

    /// Reads a text file in UTF-8, or in UTF-16 with a byte-order mark.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display();
        let bytes = fs::read(path).with_context(|| format!("cannot read {name}"))?;
        let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        let is_not_text = |c| c == '\0' || (is_malformed && c == char::REPLACEMENT_CHARACTER);
        if let Some(line) = text.lines().position(|line| line.contains(is_not_text)) {
            bail!("{name} is not {} text (see line {}); save it as UTF-8 and try again", encoding.name(), line + 1);
        }
        let corpus = Self::from_text(&text);
        ensure!(!corpus.words.is_empty(), "{name} is empty: it has no words to learn from");
        ensure!(corpus.words.len() > 1, "{name} has only one distinct word, and training needs at least two");
        Ok(corpus)
    }

    /// Words are as Unicode defines them. The normal form makes `é` the same whether it is one character or two.
    fn from_text(text: &str) -> Self {
        let text: String = text.to_lowercase().nfc().collect();
        let text = || text.unicode_words();

        let mut counts = HashMap::<&str, usize>::new();
        text().for_each(|word| *counts.entry(word).or_default() += 1);
        let mut words: Vec<&str> = counts.keys().copied().collect();
        words.sort_by_key(|&word| (Reverse(counts[word]), word));
        words.truncate(LARGEST_VOCABULARY);

        let numbers: HashMap<&str, usize> = words.iter().copied().zip(0..).collect();
        let tokens = text().filter_map(|word| numbers.get(word).copied()).collect();
        Self { words: words.into_iter().map(String::from).collect(), tokens }
    }

    /// Draws `count` labelled pairs.
    pub fn sample(&self, count: usize, rng: &mut impl Rng) -> Pairs<f32> {
        let (mid, ctx) = (0..count).map(|pair| draw_pair(&self.tokens, pair, rng).into()).unzip();
        Pairs { mid, ctx, label: Array1::from_shape_fn(count, |pair| f32::from(is_true_pair(pair))) }
    }
}

/// Whether this pair of a batch is of words that were seen together.
#[inline]
pub fn is_true_pair(pair: usize) -> bool {
    pair.is_multiple_of(PAIRS_PER_TRUE_PAIR)
}

/// A word of the text, and one from near it or from anywhere.
pub fn draw_pair(tokens: &[usize], pair: usize, rng: &mut impl Rng) -> [usize; 2] {
    let length = tokens.len();
    let mid = rng.random_range(0..length);
    let ctx = if is_true_pair(pair) { position_near(mid, length, rng) } else { rng.random_range(0..length) };
    [tokens[mid], tokens[ctx]]
}

fn position_near(position: usize, length: usize, rng: &mut impl Rng) -> usize {
    let last = (position + WINDOW).min(length - 1);
    let other = rng.random_range(position.saturating_sub(WINDOW)..last);
    if other < position { other } else { other + 1 }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::SmallRng;

    use super::*;

    fn read(bytes: &[u8]) -> Result<Corpus> {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, bytes)?;
        Corpus::read(file.path())
    }

    #[test]
    fn numbers_words_by_frequency_ignoring_case_and_punctuation() {
        let corpus = read("The café, the END.".as_bytes()).unwrap();
        assert_eq!(corpus.words, ["the", "café", "end"]);
        assert_eq!(corpus.tokens, [0, 1, 0, 2]);
    }

    #[test]
    fn a_byte_order_mark_and_crlf_change_nothing() {
        assert_eq!(read(b"\xEF\xBB\xBFone two\r\ntwo three\r\n").unwrap(), read(b"one two\ntwo three\n").unwrap());
    }

    #[test]
    fn utf_16_with_a_byte_order_mark_reads_as_utf_8_does() {
        let text = "\u{FEFF}Grüße, 𝒳 und\r\nmehr grüße";
        for encode in [u16::to_le_bytes, u16::to_be_bytes] {
            let corpus = read(&text.encode_utf16().flat_map(encode).collect::<Vec<_>>()).unwrap();
            assert_eq!(corpus.words, ["grüße", "mehr", "und", "𝒳"]);
            assert_eq!(corpus, read(text.as_bytes()).unwrap());
        }
    }

    #[test]
    fn a_combining_mark_belongs_to_its_word() {
        assert_eq!(read("नमस्ते दुनिया। नमस्ते".as_bytes()).unwrap().words, ["नमस्ते", "दुनिया"]);
        let corpus = read("re\u{301}sume\u{301} RÉSUMÉ resume".as_bytes()).unwrap();
        assert_eq!((corpus.words, corpus.tokens), (vec!["résumé".into(), "resume".into()], vec![0, 0, 1]));
    }

    #[test]
    fn an_unusable_file_gets_a_message_that_says_why() {
        let cases: [(&[u8], &str); 6] = [
            (b"", "is empty"),
            (b"\xEF\xBB\xBF \r\n", "is empty"),
            (b"echo echo", "only one distinct word"),
            (b"one\ncaf\xE9", "is not UTF-8 text (see line 2)"),
            (b"o\0n\0e\0", "is not UTF-8 text (see line 1)"),
            (b"\xFF\xFEo\0\n\0e", "is not UTF-16LE text (see line 2)"),
        ];
        for (bytes, expected) in cases {
            let message = read(bytes).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
        let folder = tempfile::tempdir().unwrap();
        let message = Corpus::read(&folder.path().join("missing.txt")).unwrap_err().to_string();
        assert!(message.starts_with("cannot read") && message.contains("missing.txt"), "{message}");
    }

    #[test]
    fn a_true_pair_is_two_different_places_in_the_text() {
        let pairs = read(b"one two").unwrap().sample(100, &mut SmallRng::seed_from_u64(0));
        assert_eq!(pairs.label.sum(), 25.0);
        assert!((0..100).all(|pair| pairs.label[pair] == 0.0 || pairs.mid[pair] != pairs.ctx[pair]));
    }
}
