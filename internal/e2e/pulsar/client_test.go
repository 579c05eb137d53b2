package pulsar

import (
	"context"
	"errors"
	"net"
	"strconv"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
)

const topic = "persistent://public/default/orders"

// withClient connects to the proxy alone. The broker's name does not resolve outside a pod, so
// nothing can go around it.
func (s *system) withClient(what string, use func(context.Context, pulsar.Client) error) {
	s.Helper()
	s.Eventually(what, func() error {
		proxies, err := s.Backends("pulsar-proxy")
		if err != nil || len(proxies) == 0 {
			return errors.Join(errors.New("the proxy's Service leads nowhere"), err)
		}
		client, err := pulsar.NewClient(pulsar.ClientOptions{
			URL: "pulsar://" + net.JoinHostPort(proxies[0], "6650"), OperationTimeout: time.Minute, Logger: log.DefaultNopLogger(),
		})
		s.Must(err)
		defer client.Close()
		ctx, cancel := context.WithTimeout(s.Context(), 2*time.Minute)
		defer cancel()
		return use(ctx, client)
	})
}

// subscribe starts at the first message. Nothing is ever acknowledged, so Pulsar keeps them all, and delivers them again.
func subscribe(client pulsar.Client) (pulsar.Consumer, error) {
	return client.Subscribe(pulsar.ConsumerOptions{Topic: topic, SubscriptionName: "audit", SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest})
}

// produce sends n more numbered messages, and waits for each to be acknowledged.
func (s *system) produce(n int) {
	s.Helper()
	want := s.sent + n
	s.withClient("messages to be acknowledged", func(ctx context.Context, client pulsar.Client) error {
		consumer, err := subscribe(client)
		if err != nil {
			return err
		}
		consumer.Close()
		producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true})
		if err != nil {
			return err
		}
		defer producer.Close()
		for ; s.sent < want; s.sent++ {
			if _, err := producer.Send(ctx, &pulsar.ProducerMessage{Payload: []byte(strconv.Itoa(s.sent))}); err != nil {
				return err
			}
		}
		return nil
	})
	s.Step("%d messages are acknowledged", s.sent)
}

// consumeAll requires every message, in order. One that was sent again may come twice.
func (s *system) consumeAll() {
	s.Helper()
	s.withClient("every message", func(ctx context.Context, client pulsar.Client) error {
		consumer, err := subscribe(client)
		if err != nil {
			return err
		}
		defer consumer.Close()
		for next := 0; next < s.sent; {
			message, err := consumer.Receive(ctx)
			if err != nil {
				return err
			}
			got, err := strconv.Atoi(string(message.Payload()))
			if s.Must(err); got > next {
				s.Fatalf("message %d is lost: %d came instead", next, got)
			}
			next = max(next, got+1)
		}
		return nil
	})
	s.Step("consumed all %d messages", s.sent)
}
