package transport_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/transport"
)

// A channelConn is one end of a connection made of two channels.
type channelConn struct {
	in, out chan []byte
	open    context.Context // ends when either end closes
	hangUp  context.CancelFunc
}

func (c channelConn) Read(context.Context) ([]byte, error) {
	select {
	case message := <-c.in:
		return message, nil
	case <-c.open.Done():
		return nil, io.EOF
	}
}

func (c channelConn) Write(_ context.Context, message []byte) error {
	select {
	case c.out <- message:
		return nil
	case <-c.open.Done():
		return io.ErrClosedPipe
	}
}

func (c channelConn) Close() error {
	c.hangUp()
	return nil
}

func newConnection() (clientEnd, serverEnd channelConn) {
	up, down := make(chan []byte), make(chan []byte)
	open, hangUp := context.WithCancel(context.Background())
	return channelConn{down, up, open, hangUp}, channelConn{up, down, open, hangUp}
}

func Example() {
	s := server.New("Greeter")
	s.Tool(func(name string) string { return "Hello, " + name }, server.Name("greet"), server.Params("name"))
	ctx := context.Background()

	channels := client.Dialer{Name: "channels", Dial: func(context.Context) (transport.Conn, error) {
		clientEnd, serverEnd := newConnection()
		go func() {
			if err := s.ServeConn(ctx, serverEnd); err != nil {
				log.Print(err)
			}
		}()
		return clientEnd, nil
	}}

	c, err := client.Connect(ctx, channels)
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	fmt.Println(client.Call[string](ctx, c, "greet", map[string]any{"name": "Ada"}))
	// Output: Hello, Ada <nil>
}
