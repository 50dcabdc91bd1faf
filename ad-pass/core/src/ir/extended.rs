//! The bits of x87's 80-bit floats: a sign, 15 bits of exponent, and a significand whose leading one is explicit.

const BIAS: i32 = 16383;
const LEADING_ONE: u64 = 1 << 63;

pub fn from_f64(number: f64) -> u128 {
    let (exponent, fraction) = ((number.to_bits() >> 52) as i32 & 0x7ff, number.to_bits() << 12 >> 1);
    let (exponent, significand) = match exponent {
        0 if fraction == 0 => (0, 0),
        0 => (BIAS - 1022 - fraction.leading_zeros() as i32, fraction << fraction.leading_zeros()),
        0x7ff => (0x7fff, LEADING_ONE | fraction),
        _ => (BIAS + exponent - 1023, LEADING_ONE | fraction),
    };
    u128::from(number.is_sign_negative()) << 79 | (exponent as u128) << 64 | u128::from(significand)
}

/// Rounded, where `f64` cannot hold it.
pub fn to_f64(bits: u128) -> f64 {
    let (exponent, significand) = ((bits >> 64) as i32 & 0x7fff, bits as u64);
    let size = match exponent {
        0x7fff if significand != LEADING_ONE => f64::NAN,
        _ => {
            let power = exponent - BIAS;
            significand as f64 / LEADING_ONE as f64 * 2f64.powi(power / 2) * 2f64.powi(power - power / 2)
        }
    };
    if bits >> 79 & 1 == 1 { -size } else { size }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_double_is_kept_exactly() {
        assert_eq!(from_f64(-1.5), 0xbfff_c000_0000_0000_0000);
        for number in [0.0, -0.0, 1.0, 0.1, -3e300, f64::MAX, f64::MIN_POSITIVE, 5e-324, -7e-310, f64::INFINITY] {
            assert_eq!(to_f64(from_f64(number)).to_bits(), number.to_bits(), "{number}");
        }
        assert!(to_f64(from_f64(f64::NAN)).is_nan());
    }
}
