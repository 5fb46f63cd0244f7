//! Decodes a picture and encodes it again, so that only its pixels are left.

use std::{collections::VecDeque, io::Cursor};

use image::{
    DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, Rgb, RgbImage,
    codecs::jpeg::JpegEncoder,
};

use crate::failure::{Failure, Outcome};

/// The most that a decoded picture may take: 89 megapixels of a camera's JPEG.
const MAX_DECODED_BYTES: u64 = 256 << 20;
/// The longer side in pixels and the JPEG quality, to be tried in turn.
const STEPS: [(u32, u8); 7] = [
    (1600, 80),
    (1600, 65),
    (1280, 65),
    (1024, 60),
    (800, 55),
    (640, 50),
    (480, 45),
];

/// More photos than anybody attaches at once.
const REMEMBERED: usize = 64;

/// Whoever holds it may decode a picture.
#[derive(Default)]
pub(crate) struct Decoder {
    /// The latest JPEGs that it has made for sending.
    scaled: VecDeque<blake3::Hash>,
}

impl Decoder {
    /// A photo as it is sent.
    pub(crate) fn scale(&mut self, file: &[u8], budget: usize) -> Outcome<Vec<u8>> {
        let jpeg = scale(file, budget)?;
        self.scaled.truncate(REMEMBERED - 1);
        self.scaled.push_front(blake3::hash(&jpeg));
        Ok(jpeg)
    }

    /// What the page may show of a file. One that was made here is only pixels already.
    pub(crate) fn preview(&self, file: &[u8]) -> Outcome<Vec<u8>> {
        match self.scaled.contains(&blake3::hash(file)) {
            true => Ok(file.into()),
            false => preview(file),
        }
    }
}

/// An upright JPEG with no metadata: the best that fits in `budget` bytes, or else the smallest.
fn scale(file: &[u8], budget: usize) -> Outcome<Vec<u8>> {
    let (picture, mut jpeg) = (decode(file)?, Vec::new());
    for (side, quality) in STEPS {
        jpeg.clear();
        JpegEncoder::new_with_quality(&mut jpeg, quality)
            .encode_image(&on_white(&fit(&picture, side)))?;
        if jpeg.len() <= budget {
            break;
        }
    }
    Ok(jpeg)
}

/// Not WebP, whose decoder keeps to no limit on memory.
pub(crate) fn can_preview(file: &[u8]) -> bool {
    let format = image::guess_format(file);
    matches!(
        format,
        Ok(ImageFormat::Jpeg | ImageFormat::Png | ImageFormat::Gif)
    )
}

/// The file may be a friend's.
fn preview(file: &[u8]) -> Outcome<Vec<u8>> {
    match can_preview(file) {
        true => scale(file, usize::MAX),
        false => Err(Failure::NoPreview),
    }
}

fn decode(file: &[u8]) -> Outcome<DynamicImage> {
    let too_large = |error| match error {
        ImageError::Limits(_) => Failure::PictureTooLarge,
        other => other.into(),
    };
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    let mut reader = ImageReader::new(Cursor::new(file)).with_guessed_format()?;
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(too_large)?;
    // Running out of memory would end the process, and so let a friend take the user offline.
    if decoder.total_bytes() > MAX_DECODED_BYTES {
        return Err(Failure::PictureTooLarge);
    }
    let orientation = decoder.orientation()?;
    let mut picture = fit(
        &DynamicImage::from_decoder(decoder).map_err(too_large)?,
        STEPS[0].0,
    );
    picture.apply_orientation(orientation);
    Ok(picture)
}

fn fit(picture: &DynamicImage, side: u32) -> DynamicImage {
    match picture.width().max(picture.height()) > side {
        true => picture.thumbnail(side, side),
        false => picture.clone(),
    }
}

/// JPEG has no transparency, and dropping it would show pixels that were hidden.
fn on_white(picture: &DynamicImage) -> RgbImage {
    if !picture.color().has_alpha() {
        return picture.to_rgb8();
    }
    let pixels = picture.to_rgba8();
    RgbImage::from_fn(picture.width(), picture.height(), |x, y| {
        let [red, green, blue, alpha] = pixels.get_pixel(x, y).0.map(u32::from);
        Rgb([red, green, blue].map(|it| ((it * alpha + 255 * (255 - alpha)) / 255) as u8))
    })
}

#[cfg(test)]
mod tests {
    use image::{ImageEncoder, Rgba, RgbaImage};

    use super::*;

    /// Little-endian Exif with one tag, "turn a quarter clockwise", and then a secret.
    const EXIF: &[u8] =
        b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0at 52.52N 13.40E";

    fn camera_photo() -> Vec<u8> {
        let texture = |x: u32, y: u32| Rgb([(x * y / 97) as u8, (x / 9) as u8, (y / 7) as u8]);
        let mut jpeg = Vec::new();
        let mut encoder = JpegEncoder::new_with_quality(&mut jpeg, 90);
        encoder.set_exif_metadata(EXIF.into()).unwrap();
        encoder
            .encode_image(&RgbImage::from_fn(2000, 1000, texture))
            .unwrap();
        jpeg
    }

    fn holds(bytes: &[u8], text: &str) -> bool {
        bytes.windows(text.len()).any(|it| it == text.as_bytes())
    }

    #[test]
    fn a_photo_is_turned_upright_scaled_down_and_loses_its_metadata() {
        let original = camera_photo();
        assert!(holds(&original, "52.52N"));
        let scaled = preview(&original).unwrap();
        assert!(!holds(&scaled, "52.52N") && !holds(&scaled, "Exif"));
        let shown = image::load_from_memory(&scaled).unwrap();
        assert_eq!((shown.width(), shown.height()), (800, 1600));
    }

    #[test]
    fn a_photo_is_made_to_fit_its_budget() {
        let original = camera_photo();
        assert!(preview(&original).unwrap().len() > 100_000);
        assert!(scale(&original, 100_000).unwrap().len() <= 100_000);
    }

    #[test]
    fn only_a_photo_that_was_scaled_here_is_shown_as_it_is() {
        let mut decoder = Decoder::default();
        let scaled = decoder.scale(&camera_photo(), 100_000).unwrap();
        assert!(decoder.preview(&scaled).unwrap() == scaled);
        let tagged = [&scaled[..], b"52.52N"].concat();
        assert!(!holds(&decoder.preview(&tagged).unwrap(), "52.52N"));
    }

    #[test]
    fn transparent_pixels_stay_hidden() {
        let mut png = Cursor::new(Vec::new());
        let hidden = RgbaImage::from_pixel(8, 8, Rgba([200, 0, 0, 0]));
        hidden.write_to(&mut png, ImageFormat::Png).unwrap();
        let shown = image::load_from_memory(&preview(png.get_ref()).unwrap()).unwrap();
        assert!(shown.to_rgb8().pixels().all(|it| it.0 == [255; 3]));
    }

    #[test]
    fn a_small_file_that_claims_a_huge_picture_is_refused_before_it_is_decoded() {
        let gif = b"GIF89a\xff\xff\xff\xff\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
        assert!(matches!(preview(gif), Err(Failure::PictureTooLarge)));
    }

    #[test]
    fn a_drawing_with_a_script_is_not_a_picture() {
        let svg = b"<svg xmlns='http://www.w3.org/2000/svg' onload='alert(1)'/>";
        assert!(matches!(preview(svg), Err(Failure::NoPreview)));
    }

    #[test]
    fn webp_is_decoded_only_when_the_user_has_chosen_it() {
        let mut webp = Cursor::new(Vec::new());
        RgbImage::new(8, 8)
            .write_to(&mut webp, ImageFormat::WebP)
            .unwrap();
        assert!(scale(webp.get_ref(), usize::MAX).is_ok());
        assert!(matches!(preview(webp.get_ref()), Err(Failure::NoPreview)));
    }
}
