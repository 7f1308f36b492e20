package main

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/png"
)

// pixel returns a PNG of one black pixel.
func pixel() []byte {
	var file bytes.Buffer
	_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, 1, 1))) // a Buffer takes every write
	return file.Bytes()
}

// silence returns a WAV file with no samples.
func silence() []byte {
	const pcm, channels, rate, bits = 1, 1, 8000, 8
	order := binary.LittleEndian
	format, _ := binary.Append(nil, order, struct {
		Encoding, Channels   uint16
		Rate, BytesPerSecond uint32
		FrameBytes, Bits     uint16
	}{pcm, channels, rate, rate * bits / 8, bits / 8, bits})
	chunk := func(id string, body []byte) []byte {
		return append(order.AppendUint32([]byte(id), uint32(len(body))), body...)
	}
	return chunk("RIFF", bytes.Join([][]byte{[]byte("WAVE"), chunk("fmt ", format), chunk("data", nil)}, nil))
}
