package rawjson

import (
	"math"
	"strconv"
)

// AppendFloat appends a finite number of the given size in bits, as encoding/json spells it.
func AppendFloat(dst []byte, value float64, bits int) []byte {
	size := math.Abs(value)
	plain := size == 0 || size >= 1e-6 && size < 1e21
	if size := float32(size); bits == 32 {
		plain = size == 0 || size >= 1e-6 && size < 1e21
	}
	if plain {
		return strconv.AppendFloat(dst, value, 'f', -1, bits)
	}
	dst = strconv.AppendFloat(dst, value, 'e', -1, bits)
	if end := len(dst); string(dst[end-4:end-1]) == "e-0" { // 1e-07 is 1e-7
		dst = append(dst[:end-2], dst[end-1])
	}
	return dst
}
