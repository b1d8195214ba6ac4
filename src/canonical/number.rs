use std::cmp::Ordering;

/// A JSON number that is never rounded: the nearest double, and which side of it the number lies on.
///
/// A double stands for its shortest decimal spelling, so `0.1` is exact and `9007199254740993` is not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    nearest: f64,
    side: Ordering,
}

impl Number {
    /// Reads a JSON number, unless it is beyond a double's range.
    pub fn new(number: &serde_json::Number) -> Option<Self> {
        let text = number.as_str();
        let nearest: f64 = text.parse().ok().filter(|value: &f64| value.is_finite())?;
        // Up to 15 digits always survive the trip through a double.
        if text.len() <= 15 && !text.contains(['e', 'E']) {
            return Some(Self { nearest, side: Ordering::Equal });
        }
        let size = magnitude(text).cmp(&magnitude(ryu_js::Buffer::new().format_finite(nearest)));
        Some(Self { nearest, side: if text.starts_with('-') { size.reverse() } else { size } })
    }

    /// The number as a double, if a double holds it.
    pub fn exact(self) -> Option<f64> {
        // Adding zero turns -0 into 0, so that equal numbers have equal bits.
        self.side.is_eq().then_some(self.nearest + 0.0)
    }

    /// How the number compares with a finite double.
    pub fn compare(self, other: f64) -> Ordering {
        self.nearest.partial_cmp(&other).unwrap_or(Ordering::Equal).then(self.side)
    }
}

/// A key that orders decimal texts by absolute value: the leading digit's power of ten, then the digits.
fn magnitude(text: &str) -> Option<(i64, String)> {
    let text = text.trim_start_matches('-');
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let significant = digits.trim_start_matches('0');
    // An exponent too long to parse is hugely negative: a hugely positive one is out of range.
    let exponent = exponent.parse().unwrap_or(i64::MIN);
    let power = exponent.saturating_add(significant.len() as i64 - fraction.len() as i64);
    (!significant.is_empty()).then(|| (power, significant.trim_end_matches('0').to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> Option<Number> {
        Number::new(&text.parse().unwrap())
    }

    #[test]
    fn numbers_compare_without_rounding() {
        for (text, other, expected) in [
            ("2.2e1", 22.0, Ordering::Equal),
            ("-0", 0.0, Ordering::Equal),
            ("0.1000000000000000000", 0.1, Ordering::Equal),
            ("100.00000000000000000001", 100.0, Ordering::Greater),
            ("-100.00000000000000000001", -100.0, Ordering::Less),
            ("9007199254740993", 9007199254740992.0, Ordering::Greater),
            ("1e-999", 0.0, Ordering::Greater),
            ("-1e-99999999999999999999", 0.0, Ordering::Less),
            ("0e99999999999999999999", 0.0, Ordering::Equal),
        ] {
            assert_eq!(number(text).unwrap().compare(other), expected, "{text}");
        }
    }

    #[test]
    fn a_double_holds_only_some_numbers() {
        assert_eq!(number("1e+21").unwrap().exact(), Some(1e21));
        assert_eq!(number("9007199254740993").unwrap().exact(), None);
        assert_eq!(number("1e999"), None);
    }
}
