package helmrelease

import "testing"

func FuzzUnpack(f *testing.F) {
	f.Add(Pack(Record{Number: 2}))
	f.Add(Pack([]int{1}))
	f.Add([]byte("H4sI"))
	f.Fuzz(func(t *testing.T, packed []byte) {
		var record, again Record
		if Unpack(packed, &record) != nil {
			return
		}
		if err := Unpack(Pack(record), &again); err != nil || again.Number != record.Number {
			t.Errorf("a record that was read does not survive being written: %v", err)
		}
	})
}
